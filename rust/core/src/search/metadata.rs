//! One key's values for the documents of a segment.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::Value;
use crate::Result;
use crate::runtime::Lazy;
use crate::store::{Array, Reader, Writer};
use crate::vocab::Words;

#[derive(Clone)]
pub(super) struct Column {
    /// The distinct values as `Value::spell` writes them, in order.
    values: Words,
    /// For each document, the number of its value.
    pub codes: Array<u16>,
    by_code: Arc<Lazy<ByCode>>,
}

/// The documents in the order of their codes.
struct ByCode {
    documents: Vec<u16>,
    /// Where each code's documents start, and then their total.
    starts: Vec<u32>,
}

impl Column {
    /// Takes each document's spelled value. `None` if all are missing.
    pub fn of<'a>(spellings: impl Iterator<Item = &'a str>) -> Option<Column> {
        let (mut numbers, mut codes) = (HashMap::<&str, u16>::default(), Vec::new());
        for spelling in spellings {
            let next = numbers.len() as u16;
            codes.push(*numbers.entry(spelling).or_insert(next));
        }
        let mut sorted = Vec::from_iter(numbers);
        sorted.sort_unstable();
        sorted.last().filter(|(highest, _)| !highest.is_empty())?;
        let mut code_of = vec![0; sorted.len()];
        sorted.iter().enumerate().for_each(|(code, &(_, number))| code_of[usize::from(number)] = code as u16);
        codes.iter_mut().for_each(|code| *code = code_of[usize::from(*code)]);
        let values = sorted.iter().map(|(spelling, _)| spelling).collect();
        Some(Column { values, codes: codes.into(), by_code: Arc::default() })
    }

    pub fn spelling(&self, document: usize) -> &str {
        self.values.get(self.codes[document].into())
    }

    /// The codes of the values that have these spellings.
    pub fn codes_of(&self, spellings: &Range<String>) -> Range<u32> {
        let count_before = |bound: &str| {
            let (mut low, mut high) = (0, self.values.len() as u32);
            while low < high {
                let middle = low.midpoint(high);
                (low, high) =
                    if self.values.get(middle) < bound { (middle + 1, high) } else { (low, middle) };
            }
            low
        };
        count_before(&spellings.start)..count_before(&spellings.end)
    }

    /// The lowest and the highest of the values that have these spellings, if there are any.
    pub fn ends_of(&self, spellings: &Range<String>) -> impl Iterator<Item = &str> + use<'_> {
        let codes = self.codes_of(spellings);
        codes.clone().take(1).chain(codes.rev().take(1)).map(|code| self.values.get(code))
    }

    pub fn documents_with(&self, codes: &Range<u32>) -> &[u16] {
        let ByCode { documents, starts } = self.by_code.get(|| {
            let mut starts = vec![0; self.values.len() + 1];
            self.codes.iter().for_each(|&code| starts[usize::from(code) + 1] += 1);
            (1..starts.len()).for_each(|code| starts[code] += starts[code - 1]);
            let (mut documents, mut places) = (vec![0; self.codes.len()], starts.clone());
            for (document, &code) in self.codes.iter().enumerate() {
                let place = &mut places[usize::from(code)];
                documents[*place as usize] = document as u16;
                *place += 1;
            }
            ByCode { documents, starts }
        });
        &documents[starts[codes.start as usize] as usize..starts[codes.end as usize] as usize]
    }

    pub fn write<'a>(&'a self, name: &str, writer: &mut Writer<'a>) {
        self.values.write_as(&format!("{name}.values"), writer);
        writer.array(&format!("{name}.codes"), &self.codes);
    }

    /// `None` if the file has no such column.
    pub fn read(name: &str, reader: &Reader) -> Result<Option<Column>> {
        if !reader.has::<u16>(&format!("{name}.codes")) {
            return Ok(None);
        }
        let values = Words::read_as(&format!("{name}.values"), reader)?;
        let codes: Array<u16> = reader.array(&format!("{name}.codes"))?;
        let is_sound = values.iter().is_sorted_by(|a, b| a < b)
            && values.iter().all(|spelling| Value::parse(spelling).is_some())
            && codes.iter().all(|&code| usize::from(code) < values.len());
        reader.require(is_sound, "consistent metadata")?;
        Ok(Some(Column { values, codes, by_code: Arc::default() }))
    }
}
