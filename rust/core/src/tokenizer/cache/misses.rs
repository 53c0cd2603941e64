//! The pieces that wait to be encoded, and the holes that they have left in the output.

use crate::Result;
use crate::runtime::Grow;
use crate::tokenizer::model::Rows;
use crate::tokenizer::uncached::Uncached;
use crate::vocab::Key;

/// Up to this many ids are copied as a whole vector, which costs less than finding out how many there are.
const WIDE: usize = 16;
const PLACES: usize = 2048;

struct Miss {
    key: Key,
    hash: u64,
    /// Its span of `Misses::bytes`.
    start: usize,
    end: usize,
}

pub struct Encoded<'a> {
    pub key: Key,
    pub hash: u64,
    pub piece: &'a [u8],
    /// The piece's `count` ids, and at least `WIDE` more numbers.
    pub padded_ids: &'a [u32],
    pub count: usize,
}

pub struct Misses {
    bytes: Vec<u8>,
    pieces: Vec<Miss>,
    /// By hash, the number of a piece that may be waiting already. It may be stale.
    numbers: Box<[u16; PLACES]>,
    /// A place in the output, and the number of the piece that belongs there.
    holes: Vec<(usize, usize)>,
    rows: Rows,
    tail: Vec<u32>,
}

impl Default for Misses {
    fn default() -> Self {
        let (bytes, pieces, holes, rows, tail) = Default::default();
        Misses { bytes, pieces, numbers: Box::new([0; _]), holes, rows, tail }
    }
}

impl Misses {
    #[inline]
    pub fn holes(&self) -> usize {
        self.holes.len()
    }

    #[inline]
    pub fn add(&mut self, key: Key, hash: u64, piece: &[u8], place: usize) {
        let number = &mut self.numbers[(hash >> 32) as usize % PLACES];
        let is_same =
            |miss: &Miss| miss.key == key && (key.is_short() || self.bytes[miss.start..miss.end] == *piece);
        if !self.pieces.get(usize::from(*number)).is_some_and(is_same) {
            *number = self.pieces.len() as u16;
            self.pieces.push(Miss {
                key,
                hash,
                start: self.bytes.len(),
                end: self.bytes.len() + piece.len(),
            });
            self.bytes.grown_for(piece.len()).extend_from_slice(piece);
        }
        self.holes.push((place, usize::from(*number)));
    }

    pub fn encode(&mut self, uncached: &mut Uncached<'_>) -> Result<()> {
        let text = simdutf8::basic::from_utf8(&self.bytes).expect("pieces are whole characters");
        self.rows.clear();
        uncached.encode(self.pieces.iter().map(|miss| &text[miss.start..miss.end]), &mut self.rows)?;
        self.rows.ids.grown_for(WIDE).extend([0; WIDE]);
        Ok(())
    }

    /// After `encode`.
    pub fn encoded(&self) -> impl ExactSizeIterator<Item = Encoded<'_>> + Clone {
        self.pieces.iter().enumerate().map(|(number, &Miss { key, hash, start, end })| {
            let span = self.rows.span(number);
            Encoded {
                key,
                hash,
                piece: &self.bytes[start..end],
                padded_ids: &self.rows.ids[span.start..],
                count: span.len(),
            }
        })
    }

    /// After `encode`, replaces each hole with its piece's ids, and moves the ends of `out`'s rows along.
    pub fn fill(&mut self, out: &mut Rows) {
        let Misses { holes, rows, tail, .. } = self;
        let Some(&(first_hole, _)) = holes.first() else { return };
        let old_length = out.ids.len();
        tail.clear();
        tail.grown_for(old_length - first_hole + WIDE).extend_from_slice(&out.ids[first_hole..]);
        tail.extend([0; WIDE]);
        out.ids.truncate(first_hole);
        let first_row = out.ends.partition_point(|&end| end <= first_hole);
        let mut ends = out.ends[first_row..].iter_mut().peekable();
        let mut copy_up_to = |ids: &mut Vec<u32>, done: usize, place: usize| {
            while let Some(end) = ends.next_if(|end| **end <= place) {
                *end = ids.len() + *end - done;
            }
            append(ids, &tail[done - first_hole..], place - done);
        };
        let mut done = first_hole;
        for (place, number) in holes.drain(..) {
            copy_up_to(&mut out.ids, done, place);
            let span = rows.span(number);
            append(&mut out.ids, &rows.ids[span.start..], span.len());
            done = place + 1;
        }
        copy_up_to(&mut out.ids, done, old_length);
        self.bytes.clear();
        self.pieces.clear();
    }
}

/// Appends the first `count` of `padded`, which has at least `WIDE` ids.
#[inline(always)]
fn append(ids: &mut Vec<u32>, padded: &[u32], count: usize) {
    if count <= WIDE {
        let length = ids.len() + count;
        ids.grown_for(WIDE).extend_from_slice(&padded[..WIDE]);
        ids.truncate(length);
    } else {
        ids.grown_for(count).extend_from_slice(&padded[..count]);
    }
}
