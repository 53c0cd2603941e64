//! What a model of n-grams takes for a sentence.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Segmenter;
use crate::Result;
use crate::corpus::lines;
use crate::sentences::{Splitter, unwrapped};
use crate::store::{Reader, Writer};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sentences {
    /// Each line that is not blank.
    Lines,
    /// What the sentence splitter finds.
    Split,
}

impl Sentences {
    #[inline]
    pub fn each(
        self,
        text: &str,
        segmenter: &dyn Segmenter,
        mut visit: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        match self {
            Sentences::Lines => lines(text).try_for_each(visit),
            Sentences::Split => Splitter::new(segmenter.language())
                .spans(text)
                .try_for_each(|span| visit(&unwrapped(&text[span]))),
        }
    }

    /// The sentence that more words would go on with. It is empty if the text has ended one by its line ends.
    pub fn last<'a>(self, text: &'a str, segmenter: &dyn Segmenter) -> Cow<'a, str> {
        match self {
            Sentences::Lines => text.rsplit(['\n', '\r']).next().unwrap_or(text).into(),
            Sentences::Split if text[text.trim_end().len()..].matches('\n').count() > 1 => "".into(),
            Sentences::Split => {
                let last = Splitter::new(segmenter.language()).spans(text).last();
                unwrapped(&text[last.map_or(0, |span| span.start)..])
            }
        }
    }

    /// Whether the splitter finds a new sentence after the start of `text`.
    pub fn restart_within(self, text: &str, segmenter: &dyn Segmenter) -> bool {
        self == Sentences::Split && Splitter::new(segmenter.language()).spans(text).nth(1).is_some()
    }

    pub fn write(self, writer: &mut Writer<'_>) {
        writer.setting("sentences", &self);
    }

    /// The first release had no other choice than lines.
    pub fn read(reader: &Reader) -> Result<Sentences> {
        Ok(reader.setting::<Option<_>>("sentences")?.unwrap_or(Sentences::Lines))
    }
}
