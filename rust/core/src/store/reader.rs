//! Opens a container, once its sizes, version and checksum hold.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use memmap2::{Mmap, MmapMut};
use safetensors::tensor::Metadata;
use safetensors::{SafeTensorError, SafeTensors};
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

use super::{Array, CHECKSUM_SIZE, Description, Element, FORMAT_VERSION, METADATA_KEY, STEP, read_exact_at};
use crate::runtime::{Job, release_if_over_limit};
use crate::{Error, Result, ensure};

/// A smaller file is read into memory, where no other program can change it.
pub const SMALLEST_MAPPED: u64 = 64 << 20;

/// A part of this size is still in a cache when it is hashed.
const READ_AT_ONCE: usize = 2 << 20;

fn aligned_memory(size: usize) -> io::Result<MmapMut> {
    let map = MmapMut::map_anon(size)?;
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

/// Fills `bytes` from the file on all threads, and returns the checksum of the contents, which is worked out meanwhile.
fn read_and_hash(file: &File, path: &Path, bytes: &mut [u8], job: &Job) -> Result<u64> {
    let (mut hasher, mut unhashed) = (Xxh3::new(), bytes.len().saturating_sub(CHECKSUM_SIZE));
    let mut parts = bytes.chunks_mut(READ_AT_ONCE).zip((0..).step_by(READ_AT_ONCE));
    job.pipeline(
        || Ok(parts.next()),
        |_| (),
        |(), (part, offset)| read_exact_at(file, part, offset).map(|()| part).map_err(Error::io(path)),
        |part| {
            let contents = &part[..part.len().min(unhashed)];
            hasher.update(contents);
            unhashed -= contents.len();
            Ok(())
        },
    )?;
    Ok(hasher.digest())
}

fn hash(contents: &[u8], job: &Job) -> Result<u64> {
    let mut hasher = Xxh3::new();
    job.begin("checking", Some(contents.len() as u64));
    for part in contents.chunks(STEP) {
        hasher.update(part);
        job.advance(part.len() as u64);
        job.check()?;
    }
    Ok(hasher.digest())
}

/// Where the file system supports them, huge pages spare random reads most of their page walks.
fn ask_for_huge_pages(_map: &Mmap) {
    #[cfg(target_os = "linux")]
    let _ = _map.advise(memmap2::Advice::HugePage);
}

/// For a file that is read, also the checksum that it would have as a container.
fn read_or_map(path: &Path, job: &Job) -> Result<(Mmap, Option<u64>)> {
    let failed = Error::io(path);
    let file = File::open(path).map_err(&failed)?;
    let size = file.metadata().map_err(&failed)?.len();
    let mut checksum = None;
    let map = if size < SMALLEST_MAPPED {
        let mut map = aligned_memory(size as usize).map_err(&failed)?;
        checksum = Some(read_and_hash(&file, path, &mut map, job)?);
        map.make_read_only()
    } else {
        // SAFETY: we never write to a model file in place; saving renames a new file over it. That no other
        // program does so to a large one is a documented limit.
        unsafe { Mmap::map(&file) }.inspect(ask_for_huge_pages)
    };
    Ok((map.map_err(&failed)?, checksum))
}

impl Array<u8> {
    /// The bytes of any file, read or mapped as a container is.
    pub fn of_file(path: &Path, job: &Job) -> Result<Array<u8>> {
        Ok(read_or_map(path, job)?.0.into())
    }
}

pub struct Reader {
    origin: String,
    map: Array<u8>,
    data_start: usize,
    tensors: Metadata,
    description: Description,
}

impl Reader {
    pub fn open(path: &Path, job: &Job) -> Result<Reader> {
        let (map, checksum) = read_or_map(path, job)?;
        Reader::new(path.display().to_string(), map.into(), checksum, job)
    }

    pub fn from_bytes(bytes: &[u8], job: &Job) -> Result<Reader> {
        // A copy, since the caller's bytes need not be aligned.
        let copy = Array::filled(bytes.len(), |copy| {
            copy.chunks_mut(STEP).zip(bytes.chunks(STEP)).try_for_each(|(to, from)| {
                to.copy_from_slice(from);
                release_if_over_limit();
                job.check()
            })
        })?;
        Reader::new("the pickled model".into(), copy, None, job)
    }

    /// `known_checksum` is that of the contents, if it has been worked out already.
    fn new(origin: String, map: Array<u8>, known_checksum: Option<u64>, job: &Job) -> Result<Reader> {
        ensure!(map.len() > 8, Format, "{origin} is empty or cut off: it has {} bytes", map.len());
        let hint = match map[..] {
            [0x80, 2..=5, ..] => "it is a pickle; convert one of gensim's there, with save_word2vec_format",
            [0xBA, 0x16, 0x4F, 0x2F, ..] => {
                "it is fastText's, which KeyedVectors.load and FastTextClassifier.load read"
            }
            _ => "KeyedVectors.load reads other tools' vectors, and LanguageModel.load reads ARPA",
        };
        let foreign = || Error::Format(format!("{origin} is not a textmill model file; {hint}"));
        let (header_size, tensors) = SafeTensors::read_metadata(&map).map_err(|error| match error {
            _ if map[8] != b'{' => foreign(),
            SafeTensorError::InvalidHeaderLength | SafeTensorError::MetadataIncompleteBuffer => {
                damaged(&origin, "it is cut off, or its size differs from what its header says")
            }
            _ => damaged(&origin, format!("its header is unreadable ({error})")),
        })?;
        let description =
            tensors.metadata().as_ref().and_then(|keys| keys.get(METADATA_KEY)).ok_or_else(foreign)?;
        let description: Description = serde_json::from_str(description)
            .map_err(|error| damaged(&origin, format!("its header is unreadable ({error})")))?;
        ensure!(
            description.version <= FORMAT_VERSION,
            Format,
            "{origin} has format version {}, newer than this textmill's {FORMAT_VERSION}; upgrade textmill",
            description.version
        );

        let (contents, checksum) = map.split_at(map.len() - CHECKSUM_SIZE);
        if known_checksum.map_or_else(|| hash(contents, job), Ok)?.to_le_bytes() != checksum {
            return Err(damaged(&origin, "its checksum does not match"));
        }
        Ok(Reader { origin, map, data_start: 8 + header_size, tensors, description })
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn kind(&self) -> &str {
        &self.description.kind
    }

    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.description.settings.get(name).unwrap_or(&serde_json::Value::Null);
        T::deserialize(value)
            .map_err(|error| self.damaged(format!("its setting {name:?} is wrong ({error})")))
    }

    /// Whether there is an array of this name and type.
    pub fn has<T: Element>(&self, name: &str) -> bool {
        self.tensors.info(name).is_some_and(|info| info.dtype == T::DTYPE)
    }

    /// Where an array is in the map, once it is known to be aligned for its type.
    fn place<T: Element>(&self, name: &str) -> Result<Range<usize>> {
        let info = self.tensors.info(name).filter(|info| info.dtype == T::DTYPE);
        info.map(|info| self.data_start + info.data_offsets.0..self.data_start + info.data_offsets.1)
            .filter(|place| bytemuck::try_cast_slice::<u8, T>(&self.map[place.clone()]).is_ok())
            .ok_or_else(|| {
                self.damaged(format!("its array {name:?} is missing, misplaced or of the wrong type"))
            })
    }

    pub fn slice<T: Element>(&self, name: &str) -> Result<&[T]> {
        Ok(bytemuck::cast_slice(&self.map[self.place::<T>(name)?]))
    }

    /// As `slice`, but the array keeps the map alive, and so can outlive the reader.
    pub fn array<T: Element>(&self, name: &str) -> Result<Array<T>> {
        Ok(Array::within(&self.map, self.place::<T>(name)?))
    }

    /// Unless `holds`, fails with an error that says the file does not have `what`.
    pub fn require(&self, holds: bool, what: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.damaged(format!("it does not have {what}"))) }
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        damaged(&self.origin, cause)
    }
}

fn damaged(origin: &str, cause: impl Display) -> Error {
    Error::Format(format!("{origin} is damaged: {cause}; copy or save it again"))
}
