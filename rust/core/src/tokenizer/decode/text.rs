//! Whole lists of ids to text.

use std::string::FromUtf8Error;

use super::steps::{Decoder, Step, apply_all};
use super::table::{Decoded, Table};
use crate::corpus::Edges;
use crate::runtime::{Grow, Job};
use crate::tokenizer::preprocess::{self, Fragment, METASPACE, limit_growth};
use crate::tokenizer::{Tokenizer, byte_chars};
use crate::{Error, Result};

/// This many ids take about a tenth of a millisecond.
const IDS_PER_TASK: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Decoding {
    pub skip_special: bool,
    /// Byte tokens that spell no character become U+FFFD, as the tokenizer's own library has it.
    pub as_text: bool,
}

fn fallback_byte(token: &str) -> Option<u8> {
    u8::from_str_radix(token.strip_prefix("<0x")?.strip_suffix('>').filter(|digits| digits.len() == 2)?, 16)
        .ok()
}

impl Tokenizer {
    fn decode_token(&self, id: u32, is_first: bool, is_last: bool) -> Result<Decoded> {
        let token = self.vocabulary.tokens.get(id);
        let text = match &self.decoder {
            Decoder::SentencePiece { unknown, .. } if id == unknown.0 => unknown.1.clone(),
            Decoder::SentencePiece { silent, .. } if silent.contains(&id) => String::new(),
            Decoder::SentencePiece { strip_space, .. } => {
                match fallback_byte(token).filter(|_| !self.vocabulary.is_for_text(id)) {
                    Some(byte) => return Ok(Decoded::Fallback(byte)),
                    None => token
                        .strip_prefix(METASPACE)
                        .filter(|_| is_first && *strip_space)
                        .unwrap_or(token)
                        .replace(METASPACE, " "),
                }
            }
            Decoder::Steps { each, joined } => {
                let mut text = self.as_found(id)?;
                for step in each {
                    if let (Step::ByteFallback, Some(byte)) = (step, fallback_byte(&text)) {
                        return Ok(Decoded::Fallback(byte));
                    }
                    text = step.apply(text, is_first, is_last)?;
                    limit_growth(token.len(), text.len())?;
                }
                // A special token is its own text, even where that could be read as bytes.
                let bytes = byte_chars::to_bytes(&text).filter(|_| !self.is_special(id));
                if let (Some(Step::ByteLevel {}), Some(bytes)) = (joined.first(), bytes) {
                    return Ok(Decoded::Bytes(bytes));
                }
                text
            }
        };
        Ok(Decoded::Bytes(text.into_bytes()))
    }

    /// tokenizers decodes an added token as it is looked for, so in Llama 2 with the `▁` that normalizing gives it.
    fn as_found(&self, id: u32) -> Result<String> {
        let mut token = Fragment::new(self.vocabulary.tokens.get(id), true);
        if self.added.binary_search_by_key(&id, |added| added.id).is_ok_and(|at| self.added[at].normalized) {
            preprocess::apply_all(&self.preprocessor.normalizers, &mut token, Edges::BOTH)?;
        }
        Ok(token.text.into_owned())
    }

    /// The byte that a token such as `<0x0A>` stands for.
    pub(in crate::tokenizer) fn fallback_byte(&self, id: u32) -> Option<u8> {
        if let Some(&Decoded::Fallback(byte)) = self.table().other(id) { Some(byte) } else { None }
    }

    pub fn no_such_id(&self, id: i64) -> Error {
        Error::Input(format!("the vocabulary has no id {id}; its highest is {}", self.vocab_size() - 1))
    }

    #[inline]
    fn table(&self) -> &Table {
        self.decoded.get(|| {
            let mut table = Table::default();
            for id in 0..self.vocab_size() as u32 {
                let decoded = self.token(id).and_then(|_| self.decode_token(id, false, false).ok());
                table.push(decoded, self.is_special(id));
            }
            table
        })
    }

    /// Sets `text` to the bytes that `ids` spell.
    pub fn decode(&self, ids: &[u32], how: Decoding, text: &mut Vec<u8>, job: &Job) -> Result<()> {
        let (table, [mut is_first, sees_last]) = (self.table(), self.decoder.sees_edges());
        let is_skipped = |id: u32| how.skip_special && self.is_special(id);
        let last = if sees_last { ids.iter().rposition(|&id| !is_skipped(id)) } else { None };
        let last = last.unwrap_or(ids.len());
        let (mut run, mut at) = (Vec::new(), 0);
        text.clear();
        while let Some(&id) = ids.get(at) {
            job.check_at(at)?;
            if !is_first && at < last && table.is_short(id) {
                self.end_run(&mut run, false, how.as_text, text)?;
                // It stops where `check_at` will look for Ctrl-C.
                let end = last.min((at + 1) | (Job::QUICK_STEPS - 1));
                at += table.copy(&ids[at..end], text);
                continue;
            }
            let is_last = at == last;
            at += 1;
            self.token(id).ok_or_else(|| self.no_such_id(id.into()))?;
            if is_skipped(id) {
                continue;
            }
            let at_edge;
            let decoded = match table.other(id) {
                Some(decoded) if !is_first && !is_last => decoded,
                _ => {
                    at_edge = self.decode_token(id, is_first, is_last)?;
                    &at_edge
                }
            };
            match decoded {
                Decoded::Fallback(byte) => run.grown_for(1).push(*byte),
                Decoded::Bytes(bytes) => {
                    self.end_run(&mut run, false, how.as_text, text)?;
                    text.grown_for(bytes.len()).extend_from_slice(bytes);
                }
            }
            is_first &= match &self.decoder {
                Decoder::SentencePiece { silent, squeeze, .. } => {
                    text.is_empty() && run.is_empty() && (*squeeze || silent.contains(&id))
                }
                Decoder::Steps { .. } => false,
            };
        }
        self.end_run(&mut run, true, how.as_text, text)?;
        if let Decoder::Steps { joined, .. } = &self.decoder
            && joined.len() > 1
        {
            *text = self.apply_joined(joined, std::mem::take(text), how.as_text)?;
        }
        Ok(())
    }

    /// Decodes the rows on all threads. `collect` gets them in order, some at a time: their bytes, and where each ends.
    pub fn decode_all<'a>(
        &self,
        mut rows: impl Iterator<Item = &'a [u32]>,
        how: Decoding,
        job: &Job,
        mut collect: impl FnMut(&[u8], &[usize]) -> Result<()>,
    ) -> Result<()> {
        // Built now, or every thread would build one.
        self.table();
        let next_task = || {
            let (mut task, mut size) = (Vec::new(), 0);
            while size < IDS_PER_TASK
                && let Some(row) = rows.next()
            {
                size += row.len() + 8;
                task.push(row);
            }
            Ok((!task.is_empty()).then_some(task))
        };
        let work = |text: &mut Vec<u8>, task: Vec<&[u32]>| {
            let (mut bytes, mut ends) = (Vec::new(), Vec::with_capacity(task.len()));
            bytes.grown_for(5 * task.iter().map(|row| row.len()).sum::<usize>());
            for row in task {
                self.decode(row, how, text, job)?;
                bytes.grown_for(text.len()).extend_from_slice(text);
                ends.push(bytes.len());
            }
            Ok((bytes, ends))
        };
        job.pipeline(next_task, |_| Vec::new(), work, |(bytes, ends)| collect(&bytes, &ends)).map(drop)
    }

    fn apply_joined(&self, steps: &[Step], bytes: Vec<u8>, as_text: bool) -> Result<Vec<u8>> {
        if as_text {
            let lossy = |error: FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into_owned();
            return apply_all(steps, String::from_utf8(bytes).unwrap_or_else(lossy), true, true)
                .map(String::into_bytes);
        }
        // Bytes that form no character must survive, so the steps see the text up to the first of them.
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        Ok([apply_all(steps, valid.into(), true, true)?.as_bytes(), &bytes[valid.len()..]].concat())
    }

    #[inline]
    fn end_run(&self, run: &mut Vec<u8>, is_last: bool, as_text: bool, text: &mut Vec<u8>) -> Result<()> {
        if run.is_empty() {
            return Ok(());
        }
        let replacements = |count: usize| "\u{FFFD}".repeat(count);
        match (&self.decoder, str::from_utf8(run)) {
            (Decoder::Steps { each, .. }, Ok(valid)) => {
                let later = each.rsplit(|step| matches!(step, Step::ByteFallback)).next().unwrap_or(&[]);
                text.extend(apply_all(later, valid.into(), text.is_empty(), is_last)?.bytes());
            }
            (Decoder::Steps { .. }, Err(_)) if as_text => text.extend(replacements(run.len()).bytes()),
            _ if as_text => run.utf8_chunks().for_each(|part| {
                text.extend(part.valid().bytes().chain(replacements(part.invalid().len()).bytes()))
            }),
            _ => text.extend_from_slice(run),
        }
        run.clear();
        Ok(())
    }
}
