//! Counts the pieces that a tokenizer's normalizer and pre-tokenizer make of a corpus.

use crate::corpus::{RecordBatch, Source};
use crate::runtime::Job;
use crate::text::{PieceBuffer, Pieces};
use crate::tokenizer::chunks::Chunker;
use crate::tokenizer::preprocess::{Allowed, Fragment, METASPACE, PieceSink, Preprocessor, Step};
use crate::vocab::{BLOCK, IdCorpus, Sink};
use crate::{Result, ensure};

struct Counting<'a> {
    sink: &'a mut Sink,
    waiting: &'a mut PieceBuffer,
    /// Llama's kind of tokenizer does not split, but has no token that goes on past a word's end.
    part_at_metaspace: bool,
    job: &'a Job,
}

impl PieceSink for Counting<'_> {
    fn piece(&mut self, piece: &Fragment<'_>) -> Result<()> {
        let (text, mut start) = (&*piece.text, 0);
        let marks = text.match_indices(METASPACE).map(|(at, _)| at).take_while(|_| self.part_at_metaspace);
        for end in marks.filter(|&at| at > 0 && !text[..at].ends_with(METASPACE)).chain([text.len()]) {
            self.waiting.push_word(&text[std::mem::replace(&mut start, end)..end]);
            if self.waiting.starts.len() >= 8 * BLOCK {
                self.sink.push(self.waiting.pieces());
                self.waiting.clear();
                self.job.check()?;
            }
        }
        Ok(())
    }

    fn added_token(&mut self, _: u32, _: &Fragment<'_>) -> Result<()> {
        Ok(())
    }

    fn pieces(&mut self, _: &Fragment<'_>, pieces: Pieces<'_>) -> Result<()> {
        self.sink.push(pieces);
        if pieces.len() > 4 * BLOCK { self.job.check() } else { Ok(()) }
    }
}

pub fn count_pieces(
    source: &mut dyn Source,
    preprocessor: &Preprocessor,
    chunker: &Chunker,
    added: &Allowed,
    job: &Job,
) -> Result<IdCorpus> {
    job.begin("reading", source.size());
    let is_safe_boundary = |before, after| chunker.is_safe_boundary_with(preprocessor, added, before, after);
    let part_at_metaspace = !preprocessor.byte_level
        && preprocessor.steps.iter().all(|step| matches!(step, Step::Metaspace { split: false, .. }));
    let count = |(splitters, waiting): &mut (Vec<_>, PieceBuffer), batch: &RecordBatch, sink: &mut Sink| {
        ensure!(batch.list_ends.is_none(), Input, "a tokenizer takes strings, not token lists");
        waiting.clear();
        let counting = &mut Counting { sink, waiting, part_at_metaspace, job };
        for (text, edges) in batch.documents() {
            preprocessor.run(&Fragment::new(text, edges.start), edges, added, splitters, counting)?;
        }
        sink.push(waiting.pieces());
        Ok(())
    };
    let init = || (preprocessor.splitters(), PieceBuffer::default());
    IdCorpus::gather(source, Some(&is_safe_boundary), init, count, None, false, job)
}
