//! Subword tokenizers.

mod bpe;
mod byte_chars;
mod encode;
mod formats;
mod special;
mod split;
mod train;

use std::io::Read;
use std::path::Path;

pub use encode::{Encoder, Encodings};
pub use special::Allowed;
pub use split::Split;
pub use train::TrainOptions;

use self::bpe::Merges;
use self::encode::Idle;
use self::special::SpecialTokens;
use crate::runtime::Lazy;
use crate::store::write_atomically;
use crate::vocab::Words;
use crate::{Error, Result, ensure};

pub struct Tokenizer {
    /// The tokenizer.json that all else was built from, and that is saved.
    json: String,
    split: Split,
    /// By id, as the file spells them; empty where an id is unused.
    tokens: Words,
    merges: Merges,
    specials: SpecialTokens,
    token_bytes: Lazy<Vec<Box<[u8]>>>,
    idle: Idle,
}

impl Tokenizer {
    /// `origin` names the JSON in errors.
    pub fn from_json(json: String, origin: &str) -> Result<Tokenizer> {
        let formats::hugging_face::Parsed { split, tokens, merges, specials } =
            formats::hugging_face::parse(&json)
                .map_err(|cause| Error::Format(format!("{origin}: {cause}")))?;
        Ok(Tokenizer {
            json,
            split,
            tokens,
            merges,
            specials,
            token_bytes: Lazy::new(),
            idle: Idle::default(),
        })
    }

    pub fn load(path: &Path) -> Result<Tokenizer> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|mut file| file.read_to_end(&mut bytes))
            .map_err(Error::io(path))?;
        let (json, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(
            !malformed,
            Format,
            "{} is not a tokenizer.json, or is cut off: it is not valid text",
            path.display()
        );
        Tokenizer::from_json(json.into_owned(), &path.display().to_string())
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, |file| file.write_all(self.json.as_bytes()).map_err(Error::io(path)))
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    pub fn split(&self) -> Split {
        self.split
    }

    /// One more than the highest id.
    pub fn vocab_size(&self) -> usize {
        self.tokens.len()
    }

    pub fn token(&self, id: u32) -> Option<&str> {
        ((id as usize) < self.tokens.len()).then(|| self.tokens.get(id)).filter(|token| !token.is_empty())
    }

    pub fn id(&self, token: &str) -> Option<u32> {
        self.tokens.id(token).filter(|_| !token.is_empty())
    }

    pub fn merges(&self) -> impl Iterator<Item = (&str, &str)> {
        self.merges.list().iter().map(|merge| (self.tokens.get(merge.left), self.tokens.get(merge.right)))
    }

    pub fn special_tokens(&self) -> &[(String, u32)] {
        self.specials.list()
    }

    pub fn decode(&self, ids: impl IntoIterator<Item = i64>, skip_special: bool) -> Result<Vec<u8>> {
        let token_bytes = self.token_bytes.get(|| {
            let bytes = |(token, id): (&str, u32)| {
                let spelled = if self.specials.has(id) { None } else { byte_chars::to_bytes(token) };
                spelled.unwrap_or_else(|| token.into()).into()
            };
            self.tokens.iter().zip(0..).map(bytes).collect()
        });
        let mut text = Vec::new();
        for id in ids {
            let bytes =
                usize::try_from(id).ok().and_then(|id| token_bytes.get(id)).filter(|bytes| !bytes.is_empty());
            let bytes = bytes.ok_or_else(|| {
                Error::Input(format!(
                    "the vocabulary has no id {id}; its highest is {}",
                    self.vocab_size() - 1
                ))
            })?;
            if !(skip_special && self.specials.has(id as u32)) {
                text.extend_from_slice(bytes);
            }
        }
        Ok(text)
    }
}
