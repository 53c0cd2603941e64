//! From a corpus of words to a corpus of the terms that become columns.

use std::ops::{Range, RangeInclusive};

use crate::Result;
use crate::runtime::{Job, row_ranges};
use crate::text::{PieceBuffer, Pieces};
use crate::vocab::{IdCorpus, Sink, Words};

const WORDS_PER_TASK: usize = 1 << 15;
/// A long row is spelled out this many words at a time, to stay in cache.
const WINDOW: usize = 1 << 10;

/// Each row's n-grams, their words joined by spaces as in scikit-learn. `sizes` starts at 1 or more.
pub fn word_ngrams(corpus: IdCorpus, sizes: RangeInclusive<usize>, job: &Job) -> Result<IdCorpus> {
    if sizes == (1..=1) {
        return Ok(corpus);
    }
    job.begin("counting n-grams", Some(corpus.ids.len() as u64));
    let mut tasks = row_ranges(&corpus.offsets, WORDS_PER_TASK).into_iter();
    let fill = |buffer: &mut PieceBuffer, rows: Range<usize>, sink: &mut Sink| {
        for row in corpus.rows_in(rows.clone()) {
            for first in (0..row.len()).step_by(WINDOW) {
                let window = &row[first..row.len().min(first + WINDOW + sizes.end() - 1)];
                // Once the words are written out with spaces, every n-gram is a stretch of that text.
                let words = buffer.set_words(window.iter().map(|&id| corpus.words.get(id)));
                for size in sizes.clone().take_while(|&size| size <= window.len()) {
                    let count = WINDOW.min(window.len() + 1 - size);
                    sink.push(Pieces {
                        starts: &words.starts[..count],
                        ends: &words.ends[size - 1..][..count],
                        ..words
                    });
                }
                if first > 0 {
                    job.check()?;
                }
            }
            sink.end_row();
        }
        job.advance((corpus.offsets[rows.end] - corpus.offsets[rows.start]) as u64);
        Ok(())
    };
    IdCorpus::gather(|| Ok(tasks.next()), PieceBuffer::default, fill, None, true, job)
}

/// Drops the terms that `vocabulary` lacks, and returns the column of each that is left, in rising order.
pub fn keep_known(corpus: &mut IdCorpus, vocabulary: &Words, job: &Job) -> Result<Vec<u32>> {
    let count = corpus.words.len() as u32;
    let found = job.map((0..count).step_by(WORDS_PER_TASK), |first| {
        let ids = first..count.min(first + WORDS_PER_TASK as u32);
        Ok(ids.filter_map(|id| Some((vocabulary.id(corpus.words.get(id))?, id))).collect::<Vec<_>>())
    })?;
    let mut found = found.concat();
    found.sort_unstable();
    let (columns, kept): (Vec<u32>, Vec<u32>) = found.into_iter().unzip();
    corpus.keep(&kept, job)?;
    Ok(columns)
}
