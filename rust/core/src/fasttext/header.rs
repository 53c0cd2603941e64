//! The start of a model file: its version, and the arguments that the model was trained with.

use serde::{Deserialize, Serialize};

use super::file::ModelFile;
use super::ngrams::Ngrams;
use crate::{Result, ensure};

pub const MAGIC: [u8; 4] = 793_712_314_u32.to_le_bytes();
const MAX_DIMENSION: u32 = 1 << 16;
const TOO_OLD: &str = "is in a fastText format from before version 11; train or download the model anew";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Loss {
    #[serde(rename = "hs")]
    HierarchicalSoftmax,
    #[serde(rename = "ns")]
    NegativeSampling,
    #[serde(rename = "softmax")]
    Softmax,
    #[serde(rename = "ova")]
    OneVsAll,
}

pub(super) struct Header {
    pub dimension: usize,
    pub loss: Loss,
    pub is_supervised: bool,
    pub ngrams: Ngrams,
}

impl Header {
    pub fn read(file: &mut ModelFile<'_>) -> Result<Header> {
        let version = read_version(file)?;
        let [dimension, _window, _epochs, _min_count, _negatives]: [u32; 5] = file.number()?;
        let [word_ngrams, loss, model, buckets, min_n, max_n]: [u32; 6] = file.number()?;
        let (_update_rate, _sampling): (u32, f64) = (file.number()?, file.number()?);

        file.require((1..=MAX_DIMENSION).contains(&dimension), "its dimension is not from 1 to 65,536")?;
        file.require((1..=3).contains(&model), "it is of no known kind of model")?;
        let is_supervised = model == 3;
        let loss = match loss {
            1 => Loss::HierarchicalSoftmax,
            2 => Loss::NegativeSampling,
            3 => Loss::Softmax,
            4 => Loss::OneVsAll,
            _ => return Err(file.damaged("it has no known loss")),
        };
        // Classifiers of version 11 were trained without character n-grams, whatever their header says.
        let max_n = if version == 11 && is_supervised { 0 } else { max_n };
        let ngrams = Ngrams { word_ngrams, min_n, max_n, buckets };
        ngrams.check().map_err(|cause| file.damaged(cause))?;
        Ok(Header { dimension: dimension as usize, loss, is_supervised, ngrams })
    }
}

fn read_version(file: &mut ModelFile<'_>) -> Result<u32> {
    let name = file.name.clone();
    let start = file.peek(32)?;
    ensure!(!start.is_empty(), Format, "{name} is empty");
    let is_signed = start.starts_with(&MAGIC);
    // The first files had no signature, and began with the arguments. The seventh and eighth are small codes.
    let has_old_header = matches!(start.get(24..32), Some([1..=3, 0, 0, 0, 1..=3, 0, 0, 0]));
    ensure!(is_signed || !has_old_header, Format, "{name} {TOO_OLD}");
    ensure!(
        is_signed,
        Format,
        "{name} is not a fastText model: it does not start as a .bin or .ftz file does"
    );
    let [_magic, version]: [u32; 2] = file.number()?;
    ensure!(version >= 11, Format, "{name} {TOO_OLD}");
    ensure!(
        version <= 12,
        Format,
        "{name} has version {version} of fastText's format, and only 11 and 12 are known"
    );
    Ok(version)
}
