//! A small regular expression as a full table of transitions, which finds what Python's `findall` does.
//!
//! It reads symbols and not text. A symbol is an ASCII byte that stands for all the characters that the pattern
//! cannot tell apart. Those of word characters are ASCII's word bytes, so ASCII's `\b` is Python's.

use foldhash::HashMap;
use regex_automata::Anchored;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};

use crate::Result;
use crate::runtime::Job;

const SYMBOLS: usize = 128;
/// The symbol of what is no word character and can be in no match. The ends of a text act the same.
pub(super) const OUTSIDE: u8 = 0;
/// Stands for each byte of a character but its first, so that a text and its symbols have the same positions.
pub(super) const CONTINUATION: u8 = 127;
const MOST_STATES: usize = 2000;
const DEAD: u16 = 0;

#[derive(Clone, Copy, Default, PartialEq)]
struct Transition {
    state: u16,
    /// Whether a match ends just before the symbol, which `\b` needs to have seen.
    ends_match: bool,
}

pub(super) struct Automaton {
    states: Vec<[Transition; SYMBOLS]>,
    /// The state to start in, by the symbol before.
    starts: [u16; SYMBOLS],
}

impl Automaton {
    /// `None` if the expression is malformed, or needs too many states.
    pub fn new(expression: &str) -> Option<Automaton> {
        let dfa = DFA::builder()
            .syntax(syntax::Config::new().unicode(false))
            .thompson(thompson::Config::new().nfa_size_limit(Some(1 << 20)))
            .build(expression)
            .ok()?;
        let mut cache = dfa.create_cache();
        // The library makes its states on demand. They are numbered here as they turn up, after the dead one.
        let (mut found, mut numbers) = (Vec::new(), HashMap::default());
        let mut number = |state: LazyStateID, found: &mut Vec<LazyStateID>| {
            if state.is_dead() {
                return DEAD;
            }
            *numbers.entry(state).or_insert_with(|| {
                found.push(state);
                found.len() as u16
            })
        };
        let mut starts = [DEAD; SYMBOLS];
        for (first, before) in starts.iter_mut().zip(0..) {
            let config = start::Config::new().anchored(Anchored::Yes).look_behind(Some(before));
            *first = number(dfa.start_state(&mut cache, &config).ok()?, &mut found);
        }
        let mut states = vec![[Transition::default(); SYMBOLS]];
        while let Some(&state) = found.get(states.len() - 1) {
            let mut row = [Transition { state: states.len() as u16, ends_match: false }; SYMBOLS];
            for symbol in 0..CONTINUATION {
                let next = dfa.next_state(&mut cache, state, symbol).ok()?;
                // A full cache is cleared, which makes the states found so far invalid.
                if cache.clear_count() > 0 || found.len() > MOST_STATES {
                    return None;
                }
                row[usize::from(symbol)] =
                    Transition { state: number(next, &mut found), ends_match: next.is_match() };
            }
            states.push(row);
        }
        // A state that only reports a match leads nowhere, so the search may stop one symbol sooner.
        let leads_nowhere = |row: &[Transition; SYMBOLS]| {
            row[..usize::from(CONTINUATION)].iter().all(|&next| next == Transition::default())
        };
        let is_final: Vec<bool> = states.iter().map(leads_nowhere).collect();
        for next in states.as_flattened_mut().iter_mut().filter(|next| is_final[usize::from(next.state)]) {
            next.state = DEAD;
        }
        Some(Automaton { states, starts })
    }

    /// The length of the match that `symbols` start with, or 0; and how many symbols it took to find out.
    #[inline(always)]
    fn match_length(&self, before: u8, symbols: impl Iterator<Item = u8>) -> (usize, usize) {
        let (mut state, mut length, mut read) = (self.starts[usize::from(before) % SYMBOLS], 0, 0);
        for symbol in symbols {
            let next = self.states[usize::from(state)][usize::from(symbol) % SYMBOLS];
            length = if next.ends_match { read } else { length };
            (state, read) = (next.state, read + 1);
            if state == DEAD {
                break;
            }
        }
        (length, read)
    }

    /// Whether all the symbols are one match.
    pub fn matches(&self, symbols: impl Iterator<Item = u8> + Clone) -> bool {
        self.match_length(OUTSIDE, symbols.clone().chain([OUTSIDE])).0 == symbols.count()
    }

    /// Visits each match's start and end. `symbols` end with an `OUTSIDE` that is not part of the text.
    pub fn find_all(&self, symbols: &[u8], job: &Job, mut visit: impl FnMut(usize, usize)) -> Result<()> {
        const STEPS_PER_CHECK: usize = 1 << 20;
        let (mut at, mut steps) = (0, 0);
        while at + 1 < symbols.len() {
            let before = symbols[..at]
                .iter()
                .rfind(|&&symbol| symbol != CONTINUATION)
                .map_or(OUTSIDE, |&symbol| symbol);
            let (length, read) = self.match_length(before, symbols[at..].iter().copied());
            if length > 0 {
                visit(at, at + length);
            }
            at += length.max(1);
            while symbols[at] == CONTINUATION {
                at += 1;
            }
            steps += read;
            if steps > STEPS_PER_CHECK {
                steps = 0;
                job.check()?;
            }
        }
        Ok(())
    }
}
