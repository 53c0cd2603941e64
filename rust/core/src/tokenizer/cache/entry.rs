//! What a cache holds for a piece.

pub const INLINE_IDS: usize = 4;
/// Fills the places that a piece with fewer ids leaves. No id is this large.
pub const UNUSED: u32 = u32::MAX;
/// In the first place, for an entry whose ids are not inline.
pub const ELSEWHERE: u32 = u32::MAX - 1;

/// A short piece with few ids holds them here. Any other has `ELSEWHERE`, where its record starts in the overflow, and
/// its count of ids.
#[derive(Clone, Copy)]
pub struct Entry(pub [u32; INLINE_IDS]);

impl Entry {
    pub const ABSENT: Entry = Entry([ELSEWHERE, UNUSED, 0, 0]);

    /// `padded` starts with the `count` ids.
    #[inline(always)]
    pub fn inline(padded: &[u32; INLINE_IDS], count: usize) -> Entry {
        Entry(std::array::from_fn(|at| padded[at] | if at < count { 0 } else { UNUSED }))
    }

    pub fn in_overflow(start: usize, count: usize) -> Entry {
        Entry([ELSEWHERE, start as u32, count as u32, 0])
    }

    #[inline(always)]
    pub fn is_inline(&self) -> bool {
        self.0[0] != ELSEWHERE
    }

    /// For an entry that is not inline: the start of its record and its count of ids, unless it is `ABSENT`.
    #[inline(always)]
    pub fn overflow(self) -> Option<(usize, usize)> {
        let [_, start, count, _] = self.0;
        (start != UNUSED).then_some((start as usize, count as usize))
    }

    #[inline(always)]
    pub fn words(self) -> [u64; 2] {
        bytemuck::cast(self.0)
    }

    #[inline(always)]
    pub fn from_words(words: [u64; 2]) -> Entry {
        Entry(bytemuck::cast(words))
    }
}
