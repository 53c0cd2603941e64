//! A set of a segment's documents, or of a column's codes.

/// A bit for each number.
#[derive(Clone, Default)]
pub(super) struct BitSet(pub Vec<u32>);

impl BitSet {
    pub fn insert(&mut self, number: u16) {
        let word = usize::from(number) / 32;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (number % 32);
    }

    #[inline(always)]
    pub fn contains(&self, number: u16) -> bool {
        self.0.get(usize::from(number) / 32).is_some_and(|word| word >> (number % 32) & 1 == 1)
    }
}

impl FromIterator<u16> for BitSet {
    fn from_iter<I: IntoIterator<Item = u16>>(numbers: I) -> BitSet {
        let mut set = BitSet::default();
        numbers.into_iter().for_each(|number| set.insert(number));
        set
    }
}
