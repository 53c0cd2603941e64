//! Cleaning in one pass, on one machine: each round is filtered, searched for duplicates and written.

use super::duplicates::{KeptDocuments, Likeness};
use super::output::{Paths, with_output};
use super::rounds::{Callbacks, Options, Summary, each_round};
use super::verdicts::DUPLICATE;
use super::write::duplicate_evidence;
use crate::Result;
use crate::corpus::Source;
use crate::runtime::Job;

pub fn clean(
    source: &mut dyn Source,
    options: &Options,
    likeness: Option<&Likeness>,
    callbacks: &mut dyn Callbacks,
    files: Paths<'_>,
    job: &Job,
) -> Result<Summary> {
    let mut kept = likeness.map(KeptDocuments::new);
    with_output(files, options, callbacks, job, |output| {
        each_round(
            source,
            options,
            || likeness.map(Likeness::sketcher),
            job,
            |round, paths| {
                round.filter(options, output.callbacks)?;
                if let Some(kept) = &mut kept {
                    let placed = |(at @ (batch, document), sketch): ((usize, usize), _)| {
                        (at, (round.batches[batch].place(document), sketch))
                    };
                    let (documents, sketches): (Vec<_>, Vec<_>) = round.sketched().map(placed).unzip();
                    let originals = kept.add(&sketches, job)?;
                    for (at, original) in documents.into_iter().zip(originals) {
                        let Some(original) = original else { continue };
                        let [file, line] = original.place;
                        let evidence =
                            || duplicate_evidence(original.similarity, paths[file as usize].as_deref(), line);
                        round
                            .verdict(at)
                            .drop_for(DUPLICATE, output.has_report().then(evidence).unwrap_or_default());
                    }
                }
                output.write(round, paths, job)
            },
        )
    })
}
