//! Subword tokenizers: BPE, WordPiece and Unigram, in the established libraries' formats and with their ids.

mod batch;
mod byte_chars;
mod cache;
mod chunks;
mod decode;
mod encode;
mod formats;
mod model;
mod padding;
mod passages;
mod preprocess;
mod sample;
mod sequences;
mod spans;
mod split;
mod template;
pub mod train;
mod uncached;

use std::borrow::Cow;

pub use batch::{Call, Encodings, LocatedTexts};
pub use decode::{Decoding, StreamDecoder};
pub use formats::Format;
pub use padding::Padding;
pub use passages::PassageLimits;
pub use preprocess::{ACCENTS, Allowed};
pub use sequences::{Alignment, Sequences};
pub use spans::Located;
pub use split::Split;
pub use template::Layout;

use self::chunks::Chunker;
use self::decode::{Decoder, Table};
use self::encode::Caches;
use self::formats::Parts;
use self::model::{Model, Vocabulary};
use self::preprocess::{AddedToken, Behavior, Pattern, Preprocessor, Step};
use self::template::Template;
use crate::runtime::{Job, Lazy};
use crate::store::{Reader, Stored, Writer};
use crate::{Error, Result};

pub struct Tokenizer {
    /// The file that all else was built from, and that is carried in pickles and models.
    format: Format,
    file: Vec<u8>,
    /// What Python needs to know of the file.
    facts: serde_json::Value,
    preprocessor: Preprocessor,
    vocabulary: Vocabulary,
    model: Model,
    /// In order of id.
    added: Vec<AddedToken>,
    /// Second names of ids, which `vocabulary` has no place for.
    aliases: Vec<(String, u32)>,
    template: Template,
    decoder: Decoder,
    /// The added tokens that are always found; `all` has the special ones too.
    ordinary: Allowed,
    all: Lazy<Allowed>,
    chunker: Lazy<Chunker>,
    decoded: Lazy<Table>,
    caches: Caches,
}

impl Tokenizer {
    /// `origin` names the file in errors.
    pub fn parse(format: Format, file: Vec<u8>, origin: &str) -> Result<Tokenizer> {
        let Parts { preprocessor, vocabulary, model, mut added, template, decoder, facts } =
            format.parse(&file).map_err(|cause| Error::Format(format!("{origin}: {cause}")))?;
        added.sort_by_key(|token| token.id);
        // Whatever can fail does so now, and not when `all` is built.
        preprocessor.allow(&added, |token| token.normalized)?;
        let ordinary = preprocessor.allow(&added, |_| false)?;
        let aliases = added.iter().filter(|token| vocabulary.tokens.get(token.id) != token.content);
        let aliases = aliases.map(|token| (token.content.clone(), token.id)).collect();
        let (all, chunker, decoded, caches) = Default::default();
        Ok(Tokenizer {
            format,
            file,
            facts,
            preprocessor,
            vocabulary,
            model,
            added,
            aliases,
            template,
            decoder,
            ordinary,
            all,
            chunker,
            decoded,
            caches,
        })
    }

    pub fn file(&self) -> (&Format, &[u8]) {
        (&self.format, &self.file)
    }

    pub fn facts(&self) -> serde_json::Value {
        let mut facts = self.facts.clone();
        facts["model"] = self.model.name().into();
        facts["unknown"] = self.model.unknown().into();
        facts["around"] = serde_json::json!(self.template.around());
        facts["added_tokens"] = serde_json::json!(self.added);
        facts["byte_level"] = self.preprocessor.byte_level.into();
        // The one pattern whose matches are the pieces, where there is one.
        match (&self.preprocessor.steps[..], &self.preprocessor.normalizers[..]) {
            ([Step::Known(split)], []) if split.pattern().is_some() => {
                facts["pattern"] = split.pattern().into()
            }
            ([Step::Pattern { pattern: Pattern::Regex(regex), behavior: Behavior::Isolated, .. }], []) => {
                facts["pattern"] = format!(r"(?m:{0})|(?:(?!(?m:{0}))[\s\S])+", regex.as_str()).into();
            }
            _ => {}
        }
        facts
    }

    /// One more than the highest id.
    pub fn vocab_size(&self) -> usize {
        self.vocabulary.tokens.len()
    }

    #[inline]
    pub fn token(&self, id: u32) -> Option<&str> {
        ((id as usize) < self.vocab_size())
            .then(|| self.vocabulary.tokens.get(id))
            .filter(|token| !token.is_empty())
    }

    pub fn id(&self, token: &str) -> Option<u32> {
        let alias = || self.aliases.iter().find(|(name, _)| name == token).map(|&(_, id)| id);
        self.vocabulary.tokens.id(token).or_else(alias).filter(|_| !token.is_empty())
    }

    pub fn merges(&self) -> impl Iterator<Item = (&str, &str)> {
        let list = if let Model::Bpe(model) = &self.model { &model.list[..] } else { &[] };
        list.iter()
            .map(|merge| (self.vocabulary.tokens.get(merge.left), self.vocabulary.tokens.get(merge.right)))
    }

    pub fn scores(&self) -> &[f64] {
        if let Model::Unigram(model) = &self.model { &model.options.scores } else { &[] }
    }

    /// Each added token, its id, and whether it is special.
    pub fn added_tokens(&self) -> impl Iterator<Item = (&str, u32, bool)> {
        self.added.iter().map(|token| (&*token.content, token.id, token.special))
    }

    fn is_special(&self, id: u32) -> bool {
        (id as usize) < self.vocab_size()
            && !self.vocabulary.is_for_text(id)
            && self.added.binary_search_by_key(&id, |token| token.id).is_ok_and(|at| self.added[at].special)
    }

    /// The ordinary added tokens with the named special ones, or for `None` with all.
    #[inline]
    pub fn allow(&self, names: Option<&[String]>) -> Result<Cow<'_, Allowed>> {
        match names {
            Some([]) => Ok(Cow::Borrowed(&self.ordinary)),
            None => Ok(Cow::Borrowed(
                self.all.get(|| self.preprocessor.allow(&self.added, |_| true).expect("`parse` tried this")),
            )),
            Some(names) => {
                match names.iter().find(|name| !self.id(name).is_some_and(|id| self.is_special(id))) {
                    Some(name) => Err(Error::Input(format!(
                        "allowed_special has {name:?}, which is not among special_tokens"
                    ))),
                    None => self
                        .preprocessor
                        .allow(&self.added, |token| names.contains(&token.content))
                        .map(Cow::Owned),
                }
            }
        }
    }

    #[inline]
    fn chunker(&self) -> &Chunker {
        let parts_at_metaspace =
            || matches!(&self.model, Model::Bpe(model) if model.parts_at_metaspace(&self.vocabulary));
        self.chunker.get(|| Chunker::new(&self.preprocessor, parts_at_metaspace))
    }

    pub fn is_in(reader: &Reader) -> bool {
        reader.has::<u8>("tokenizer")
    }
}

impl Stored for Tokenizer {
    fn write<'a>(&'a self, writer: &mut Writer<'a>) {
        writer.setting("tokenizer", &self.format);
        writer.array("tokenizer", &self.file);
    }

    fn read(reader: &Reader, _: &Job) -> Result<Tokenizer> {
        Tokenizer::parse(reader.setting("tokenizer")?, reader.slice("tokenizer")?.to_vec(), reader.origin())
    }
}
