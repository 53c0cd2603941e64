//! Zip and tar archives, whose members are read as a folder's files are. Nothing is written under their names.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use memchr::memrchr2;
use zip::{CompressionMethod, ZipArchive};

use super::decompress::Bytes;
use super::{Contents, FileOptions, MAX_DOCUMENT_BYTES, extension, is_data};
use crate::runtime::{Buffer, Job};
use crate::{Error, Result, ensure};

/// Where a tar header has its signature.
const TAR_SIGNATURE_AT: usize = 257;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Zip,
    Tar,
}

pub(super) struct Member {
    pub name: PathBuf,
    place: Place,
}

enum Place {
    InZip {
        archive: PathBuf,
        range: Range<u64>,
        method: CompressionMethod,
        crc: u32,
    },
    /// A tar can only be read in its own order, so it is unpacked first.
    Unpacked(Unpacked),
}

pub(super) struct Listing {
    /// Of a damaged tar, those before the damage.
    pub members: Vec<Member>,
    pub damage: Option<String>,
}

impl Listing {
    fn unreadable(cause: String) -> Listing {
        Listing { members: Vec::new(), damage: Some(cause) }
    }
}

pub(super) fn kind(contents: &mut Contents, options: &FileOptions, job: &Job) -> Result<Option<Kind>> {
    let start = contents.peek(512, job)?;
    // Other files are zip archives inside, such as .docx.
    let is_named_zip = options.path.as_ref().is_some_and(|path| extension(path) == "zip" && path.is_file());
    let kind = match start.get(TAR_SIGNATURE_AT..) {
        _ if is_named_zip && start.starts_with(b"PK") => Some(Kind::Zip),
        Some([b'u', b's', b't', b'a', b'r', 0, ..] | [b'u', b's', b't', b'a', b'r', b' ', b' ', 0, ..]) => {
            Some(Kind::Tar)
        }
        _ => None,
    };
    if kind.is_none() && options.member.is_some() {
        return Err(not_found(options));
    }
    Ok(kind)
}

fn not_found(options: &FileOptions) -> Error {
    const ENOENT: i32 = 2;
    Error::io(&options.name())(io::Error::from_raw_os_error(ENOENT))
}

/// The files of data, or those at `options.member`, in the order of their paths.
pub(super) fn members(kind: Kind, contents: Contents, options: &FileOptions, job: &Job) -> Result<Listing> {
    let is_wanted = |name: &Path| {
        let below = name.strip_prefix(options.member.as_deref().unwrap_or("".as_ref()));
        below.is_ok_and(|below| below.iter().all(is_data))
    };
    let Listing { mut members, damage } = match (kind, &options.path) {
        (Kind::Zip, Some(path)) => list_zip(path, is_wanted, job)?,
        _ => unpack_tar(contents, is_wanted, options, job)?,
    };
    let is_empty = members.is_empty() && damage.is_none();
    if is_empty && options.member.is_some() {
        return Err(not_found(options));
    }
    ensure!(!is_empty, Input, "there are no files in {}", options.name().display());
    // Of a name that comes twice the last counts, as when the archive is unpacked.
    members.reverse();
    members.sort_by(|first, second| first.name.cmp(&second.name));
    members.dedup_by(|first, second| first.name == second.name);
    Ok(Listing { members, damage })
}

/// The contents of a model's file, which may be the only one in an archive.
pub fn open_model_file(options: &FileOptions, job: &Job) -> Result<Contents> {
    let mut contents = Contents::open(options, job)?;
    let Some(kind) = kind(&mut contents, options, job)? else { return Ok(contents) };
    let Listing { mut members, damage } = members(kind, contents, options, job)?;
    if let Some(cause) = damage {
        return Err(options.error(1, cause));
    }
    if members.len() > 1 {
        let names: Vec<_> = members.iter().take(30).map(|member| member.name.display().to_string()).collect();
        let example = options.path.as_deref().unwrap_or("".as_ref()).join(&members[0].name);
        let (archive, names) = (options.name(), names.join(", "));
        return Err(Error::Input(format!(
            "{} holds several files: {names}; load one, as {}",
            archive.display(),
            example.display()
        )));
    }
    members.remove(0).open(options.name(), job)
}

/// A member's name without a leading `./` or `/`, and without any `..`.
fn tidy(name: &Path) -> PathBuf {
    name.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

fn list_zip(path: &Path, is_wanted: impl Fn(&Path) -> bool, job: &Job) -> Result<Listing> {
    let damaged = |error| {
        Ok(Listing::unreadable(format!(
            "the zip archive is cut off or damaged ({error}); fetch the file again"
        )))
    };
    let mut archive = match ZipArchive::new(BufReader::new(File::open(path).map_err(Error::io(path))?)) {
        Ok(archive) => archive,
        Err(error) => return damaged(error),
    };
    let (mut members, mut ranges) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        job.check()?;
        let file = match archive.by_index_raw(index) {
            Ok(file) => file,
            Err(error) => return damaged(error),
        };
        let name = match file.name() {
            // Windows' own tools have written backslashes.
            Ok(name) => tidy(name.replace('\\', "/").as_ref()),
            Err(error) => return damaged(error),
        };
        let (Some(start), true) = (file.data_start(), file.is_file() && is_wanted(&name)) else { continue };
        // Every method but Deflate is recognized by its signature when the member is opened.
        use CompressionMethod as Method;
        let is_supported = [Method::STORE, Method::DEFLATE, Method::BZIP2, Method::ZSTD, Method::XZ]
            .contains(&file.compression());
        if file.encrypted() || !is_supported {
            return Ok(Listing::unreadable(format!(
                "{} is encrypted, or compressed in a rare way; unpack the archive",
                name.display()
            )));
        }
        let range = start..start.saturating_add(file.compressed_size());
        ranges.push(range.clone());
        members.push(Member {
            name,
            place: Place::InZip {
                archive: path.into(),
                range,
                method: file.compression(),
                crc: file.crc32(),
            },
        });
    }
    // A zip bomb overlaps its members, so that a small archive unpacks to almost any size.
    ranges.sort_by_key(|range| range.start);
    if ranges.windows(2).any(|pair| pair[1].start < pair[0].end) {
        return Ok(Listing::unreadable("the zip archive is damaged: its members overlap".into()));
    }
    Ok(Listing { members, damage: None })
}

/// `Contents` as a reader for the tar crate. What stops it is kept aside, since `io::Error` would hide it.
struct TarInput<'a> {
    contents: Contents,
    job: &'a Job,
    failure: Option<Error>,
}

impl Read for TarInput<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.contents.read(buffer, self.job) {
            Ok(outcome) => outcome.map_err(io::Error::other),
            Err(error) => Err(io::Error::other(self.failure.insert(error).to_string())),
        }
    }
}

fn unpack_tar(
    contents: Contents,
    is_wanted: impl Fn(&Path) -> bool,
    options: &FileOptions,
    job: &Job,
) -> Result<Listing> {
    let mut archive = tar::Archive::new(TarInput { contents, job, failure: None });
    let (mut unpacked, mut files) = (Buffer::default(), Vec::<(PathBuf, Range<usize>)>::new());
    // The name and the start of the member that is being unpacked.
    let mut unfinished = None;
    let mut unpack_all = || -> io::Result<Result<()>> {
        for entry in archive.entries()? {
            let mut entry = entry?;
            let (name, kind) = (tidy(&entry.path()?), entry.header().entry_type());
            if kind.is_file() && is_wanted(&name) {
                let start = unpacked.len();
                unfinished = Some((name.clone(), start));
                if let Err(error) = unpack(&mut entry, &mut unpacked, &options.name().join(&name))? {
                    return Ok(Err(error));
                }
                if ((unpacked.len() - start) as u64) < entry.size() {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                unfinished = None;
                files.push((name, start..unpacked.len()));
            } else if kind.is_hard_link() && is_wanted(&name) {
                // tar stores a file with several names once.
                let target = entry.link_name()?.map(|target| tidy(&target));
                let range = files
                    .iter()
                    .rev()
                    .find(|(name, _)| Some(name) == target.as_ref())
                    .map(|(_, range)| range.clone());
                files.push((
                    name,
                    range.ok_or_else(|| io::Error::other("a link leads to no file that is read"))?,
                ));
            }
        }
        Ok(Ok(()))
    };
    let outcome = unpack_all();
    let mut input = archive.into_inner();
    // A compressed file has its checksum at the very end.
    let outcome = outcome.and_then(|unpacked| {
        if unpacked.is_ok() { io::copy(&mut input, &mut io::sink()).map(|_| unpacked) } else { Ok(unpacked) }
    });
    let damage = match (input.failure, outcome) {
        (Some(error), _) | (None, Ok(Err(error))) => return Err(error),
        (None, Err(error)) => Some(format!(
            "the tar archive is cut off or damaged ({error}), so any later files in it are lost"
        )),
        (None, Ok(Ok(()))) => None,
    };
    let all = Arc::new(unpacked);
    let member = |name, rest, is_cut_off| Member {
        name,
        place: Place::Unpacked(Unpacked { all: all.clone(), rest, is_cut_off }),
    };
    let whole = files.into_iter().map(|(name, range)| member(name, range, false));
    let cut_off = unfinished.map(|(name, start)| member(name, start..all.len(), true));
    Ok(Listing { members: whole.chain(cut_off).collect(), damage })
}

/// Appends a member to `unpacked`. An overlong line is an error, so a small archive cannot fill the disk with one.
fn unpack(member: &mut impl Read, unpacked: &mut Buffer<u8>, name: &Path) -> io::Result<Result<()>> {
    let (mut buffer, mut line_length) = ([0; 1 << 15], 0);
    loop {
        let count = member.read(&mut buffer)?;
        if count == 0 {
            return Ok(Ok(()));
        }
        line_length =
            memrchr2(b'\n', b'\r', &buffer[..count]).map_or(line_length + count, |end| count - end - 1);
        if line_length > MAX_DOCUMENT_BYTES {
            return Ok(Err(Error::Input(format!("{}: {}", name.display(), super::decode::TOO_LONG))));
        }
        if let Err(error) = unpacked.extend(&buffer[..count]) {
            return Ok(Err(error));
        }
    }
}

impl Member {
    pub fn is_cut_off(&self) -> bool {
        matches!(self.place, Place::Unpacked(Unpacked { is_cut_off: true, .. }))
    }

    pub fn open(self, name: PathBuf, job: &Job) -> Result<Contents> {
        let (bytes, container): (Bytes, _) = match self.place {
            Place::Unpacked(unpacked) => (Box::new(unpacked), "tar"),
            Place::InZip { archive, range, method, crc } => {
                let mut file = File::open(&archive).map_err(Error::io(&archive))?;
                file.seek(SeekFrom::Start(range.start)).map_err(Error::io(&archive))?;
                job.advance(range.end - range.start);
                let stored = file.take(range.end - range.start);
                let bytes: Bytes = if method == CompressionMethod::DEFLATE {
                    Box::new(Checked(flate2::CrcReader::new(flate2::read::DeflateDecoder::new(stored)), crc))
                } else if method == CompressionMethod::STORE {
                    Box::new(Checked(flate2::CrcReader::new(stored), crc))
                } else {
                    // The member may be a compressed file in its turn.
                    Contents::over(Box::new(stored), name.clone(), Some("zip"), job)?.into_bytes()
                };
                (bytes, "zip")
            }
        };
        Contents::over(bytes, name, Some(container), job)
    }
}

/// What is left of a tar's member.
struct Unpacked {
    all: Arc<Buffer<u8>>,
    rest: Range<usize>,
    /// Whether the archive breaks off within this member.
    is_cut_off: bool,
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rest.is_empty() && self.is_cut_off {
            return Err(io::Error::other("the archive breaks off here, so any later files in it are lost"));
        }
        let count = (&self.all[self.rest.clone()]).read(buffer)?;
        self.rest.start += count;
        Ok(count)
    }
}

/// Fails at its end, unless what was read has this CRC.
struct Checked<R>(flate2::CrcReader<R>, u32);

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.crc().sum() != self.1 => Err(io::Error::other("its checksum is wrong")),
            count => Ok(count),
        }
    }
}
