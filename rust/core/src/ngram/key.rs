//! The symbols that follow a position, packed so that comparing keys compares the n-grams.

/// The first symbol takes the highest bits.
pub(super) type Key<const WORDS: usize> = [u64; WORDS];

#[derive(Clone, Copy)]
pub(super) struct Packing<const WORDS: usize> {
    /// The bits that each symbol takes, from 1 to 32.
    bits: usize,
    used: Key<WORDS>,
    /// `2^16 / bits`, rounded up: dividing by `bits` is too slow for the inner loop.
    reciprocal: usize,
}

impl<const WORDS: usize> Packing<WORDS> {
    pub fn new(bits: usize, symbols: usize) -> Self {
        let used = std::array::from_fn(|word| {
            !u64::MAX.checked_shr((bits * symbols).saturating_sub(64 * word) as u32).unwrap_or(0)
        });
        Packing { bits, used, reciprocal: (1usize << 16).div_ceil(bits) }
    }

    /// Shifts `symbol` in as the key's first, and drops the last.
    #[inline(always)]
    pub fn push_front(&self, key: Key<WORDS>, symbol: u32) -> Key<WORDS> {
        std::array::from_fn(|word| {
            let higher = if word == 0 { u64::from(symbol) } else { key[word - 1] };
            (higher << (64 - self.bits) | key[word] >> self.bits) & self.used[word]
        })
    }

    #[inline(always)]
    pub fn symbol(&self, key: &Key<WORDS>, index: usize) -> u32 {
        let (word, shift) = if WORDS == 1 {
            (0, index * self.bits)
        } else {
            (index * self.bits / 64, index * self.bits % 64)
        };
        let lower = key.get(word + 1).map_or(0, |next| next >> 1 >> (63 - shift));
        ((key[word] << shift | lower) >> (64 - self.bits)) as u32
    }

    /// How many symbols at the front are equal; for equal keys, at least all of them.
    #[inline(always)]
    pub fn shared(&self, a: &Key<WORDS>, b: &Key<WORDS>) -> usize {
        let word = (0..WORDS - 1).find(|&word| a[word] != b[word]).unwrap_or(WORDS - 1);
        ((64 * word + (a[word] ^ b[word]).leading_zeros() as usize) * self.reciprocal) >> 16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_packs_and_compares_at_the_highest_order() {
        let count = crate::ngram::MAX_ORDER - 1;
        for bits in 2..=32 {
            let packing = Packing::<16>::new(bits, count);
            let pack = |symbols: &[u32]| {
                symbols.iter().rfold([0; 16], |key, &symbol| packing.push_front(key, symbol))
            };
            let symbols: Vec<u32> =
                (0..count as u32).map(|n| n.wrapping_mul(0x9E37_79B9) >> (32 - bits)).collect();
            for index in 0..count {
                assert_eq!(packing.symbol(&pack(&symbols), index), symbols[index]);
                for flipped in [1, 1 << (bits - 1)] {
                    let mut other = symbols.clone();
                    other[index] ^= flipped;
                    assert_eq!(packing.shared(&pack(&symbols), &pack(&other)), index);
                }
            }
        }
    }
}
