//! Opens a file as a split, and picks the reader for its format.

use std::fs;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::archive::{self, Listing, Member};
use super::boundary::Boundary;
use super::decode::TextReader;
use super::formats::{Csv, FastText, Header, JsonLayout, JsonLines, Plain, json_keys, plain_boundary};
use super::options::{Missing, Unit};
use super::parts::Parts;
use super::ranges::Ranges;
use super::{
    BATCH_BYTES, Chunk, Contents, FileOptions, Format, RecordBatch, SafeBoundary, Split, binary,
    folder_labels, format_of, is_documentation, lines,
};
use crate::runtime::Job;
use crate::{Result, ensure};

/// The file is opened by the first thread that reads from it.
pub fn open(options: FileOptions) -> Box<dyn Split> {
    let is_pipe = options.is_pipe();
    Box::new(File { unopened: Some(options), is_pipe, members: Vec::new(), damage: None, current: None })
}

struct File {
    unopened: Option<FileOptions>,
    is_pipe: bool,
    /// If the file is an archive, the members still to be read, in reverse order.
    members: Vec<(Member, FileOptions)>,
    /// The report of a damaged archive, which follows the members that could be read.
    damage: Option<String>,
    current: Option<Box<dyn Split>>,
}

impl Split for File {
    fn next(&mut self, job: &Job, is_safe_boundary: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        if let Some(options) = self.unopened.take() {
            self.open(options, job, is_safe_boundary)?;
        }
        loop {
            if let Some(split) = &mut self.current
                && let Some(chunk) = split.next(job, is_safe_boundary)?
            {
                return Ok(Some(chunk));
            }
            let Some((member, mut options)) = self.members.pop() else {
                return Skipped(self.damage.take()).next(job, None);
            };
            options.format =
                options.format.map_or_else(|| format_of(&options.name()), |given| Ok(Some(given)))?;
            let contents = member.open(options.name(), job)?;
            self.current = Some(open_text(contents, options, job, is_safe_boundary)?);
        }
    }

    fn has_ended(&self) -> bool {
        self.unopened.is_none()
            && self.members.is_empty()
            && self.damage.is_none()
            && self.current.as_ref().is_none_or(|split| split.has_ended())
    }

    fn needs_caller(&self) -> bool {
        self.is_pipe
    }
}

impl File {
    fn open(
        &mut self,
        options: FileOptions,
        job: &Job,
        is_safe_boundary: Option<SafeBoundary<'_>>,
    ) -> Result<()> {
        let mut contents = Contents::open(&options, job)?;
        let Some(kind) = archive::kind(&mut contents, &options, job)? else {
            self.current = Some(open_text(contents, options, job, is_safe_boundary)?);
            return Ok(());
        };
        let Listing { mut members, damage } = archive::members(kind, contents, &options, job)?;
        self.damage = damage.map(|cause| options.skip(1, cause)).transpose()?;
        if !options.text_fields.is_empty() && !members.iter().all(|member| is_documentation(&member.name)) {
            members.retain(|member| !is_documentation(&member.name));
        }
        if members.iter().any(Member::is_cut_off) {
            // That member reports the damage, with the line at which it breaks off.
            self.damage = None;
        }
        let folders = folder_labels(&Vec::from_iter(members.iter().map(|member| &member.name)));
        let with_options = |(member, folder): (Member, Option<String>)| {
            let options = FileOptions { member: Some(member.name.clone()), folder, ..options.clone() };
            (member, options)
        };
        self.members = members.into_iter().zip(folders).rev().map(with_options).collect();
        Ok(())
    }
}

/// A file that gives no documents, and perhaps a report of why.
struct Skipped(Option<String>);

fn skipped(report: Option<String>) -> Box<dyn Split> {
    Box::new(Skipped(report))
}

impl Split for Skipped {
    fn next(&mut self, _: &Job, _: Option<SafeBoundary<'_>>) -> Result<Option<Chunk>> {
        Ok(self.0.take().map(|report| {
            let mut batch = RecordBatch::default();
            batch.records.skipped.push(report);
            batch.into()
        }))
    }
}

fn open_text(
    mut contents: Contents,
    options: FileOptions,
    job: &Job,
    is_safe_boundary: Option<SafeBoundary<'_>>,
) -> Result<Box<dyn Split>> {
    let name = options.name();
    ensure!(
        options.format != Some(Format::Parquet),
        Input,
        "{} is Parquet within an archive; unpack it",
        name.display()
    );
    if let Some(complaint) = binary_complaint(&mut contents, &options, job)? {
        return Ok(skipped(Some(options.skip(1, complaint)?)));
    }
    if options.text_fields.is_empty() && options.label_field.is_some() && options.folder.is_none() {
        let cause = "the file is in no class's folder, since it stands beside the folders that are taken as classes; move it, or pass missing='skip'";
        match options.missing {
            Missing::Error => return Ok(skipped(Some(options.skip(1, cause)?))),
            Missing::Skip => return Ok(skipped(None)),
            Missing::Empty => {}
        }
    }
    let text = OpenText::open(contents, options, job)?;
    let is_whole_file = text.options.start == 0 && text.options.end.is_none();
    // Reading on is quicker than reading the beginning again.
    let is_small =
        text.beginning.at_end() || fs::metadata(name).is_ok_and(|file| file.len() < 4 * BATCH_BYTES as u64);
    let ranges = if is_whole_file && is_small { None } else { text.ranges(is_safe_boundary)? };
    Ok(text.into_split(ranges, None))
}

pub(super) fn binary_complaint(
    contents: &mut Contents,
    options: &FileOptions,
    job: &Job,
) -> Result<Option<String>> {
    binary::complaint(&contents.peek(binary::SAMPLE_BYTES, job)?, options)
}

/// What a file's beginning says about how to read it.
enum Layout {
    Plain,
    FastText,
    Json(JsonLayout),
    Table(Header),
}

/// A file whose beginning has been read. Its format, encoding and header are there, wherever the split starts.
pub(super) struct OpenText {
    options: Arc<FileOptions>,
    beginning: TextReader,
    layout: Layout,
    bom_length: usize,
    /// Whether its bytes are the text's, and have LFs to split at.
    is_seekable: bool,
}

impl OpenText {
    pub fn open(mut contents: Contents, mut options: FileOptions, job: &Job) -> Result<OpenText> {
        // A record that is written out again keeps the line ends within it.
        let has_own_line_ends =
            options.unit == Unit::File || matches!(options.format, Some(Format::Csv | Format::Tsv));
        options.keep_line_ends |= options.raw_records && has_own_line_ends;
        let start = contents.peek(binary::SAMPLE_BYTES, job)?;
        let bom_length = Encoding::for_bom(&start).map_or(0, |(_, length)| length);
        let has_only_crs = start.contains(&b'\r') && !start.contains(&b'\n');
        let is_seekable = !contents.is_compressed() && options.member.is_none() && !has_only_crs;
        let beginning = TextReader::over(contents, FileOptions { start: 0, ..options.clone() }, job)?;
        let layout = match format_by_contents(&beginning) {
            Format::FastText => Layout::FastText,
            Format::Jsonl => Layout::Json(JsonLayout::of(&beginning.pending().text)),
            format @ (Format::Csv | Format::Tsv) => {
                Layout::Table(Header::find(&beginning.options, beginning.pending(), format == Format::Tsv)?)
            }
            Format::Text | Format::Parquet => Layout::Plain,
        };
        Ok(OpenText { options: Arc::new(options), beginning, layout, bom_length, is_seekable })
    }

    pub fn boundary<'a>(&self, is_safe_boundary: Option<SafeBoundary<'a>>) -> Boundary<'a> {
        match &self.layout {
            Layout::Plain => plain_boundary(self.options.unit, is_safe_boundary),
            Layout::FastText | Layout::Json(JsonLayout::Lines) => Boundary::Line,
            Layout::Json(_) => Boundary::JsonElement,
            Layout::Table(header) => Boundary::Row(header.dialect),
        }
    }

    /// `None` if the file can only be read from its start to its end.
    pub fn ranges(&self, is_safe_boundary: Option<SafeBoundary<'_>>) -> Result<Option<Ranges>> {
        let encoding = self.beginning.encoding();
        let is_a_range = self.options.start > 0 || self.options.end.is_some();
        let has_boundaries = match self.boundary(is_safe_boundary) {
            Boundary::JsonElement | Boundary::Nowhere => false,
            Boundary::Token(_) => encoding == encoding_rs::UTF_8,
            _ => true,
        };
        if is_a_range || self.is_seekable && has_boundaries {
            Ranges::open(&self.options, encoding, self.bom_length)
        } else {
            Ok(None)
        }
    }

    /// `range_bytes` overrules the usual size of a range.
    pub fn into_split(self, ranges: Option<Ranges>, range_bytes: Option<u64>) -> Box<dyn Split> {
        let OpenText { options, beginning, layout, .. } = self;
        // JSON has no header. If its first record has every field that was asked for, no name is misspelt, and the
        // parts need not tell each other which fields they have seen.
        let has_shown_all_fields = match layout {
            Layout::Json(layout) => JsonLines::shows_all_fields(&options, layout, beginning.pending()),
            _ => true,
        };
        let mut parts = Parts::new(beginning, ranges, options);
        parts.range_bytes = range_bytes.unwrap_or(parts.range_bytes);
        match layout {
            Layout::Plain => Box::new(Plain(parts)),
            Layout::FastText => Box::new(FastText(parts)),
            Layout::Json(layout) => Box::new(JsonLines::new(parts, layout, has_shown_all_fields)),
            Layout::Table(header) => Box::new(Csv::new(parts, header)),
        }
    }
}

fn format_by_contents(reader: &TextReader) -> Format {
    let options = &reader.options;
    let first_line = lines(&reader.pending().text).next().unwrap_or("");
    let format = options.format.unwrap_or_else(|| match options.text_fields.is_empty() {
        false if options.columns.is_none() && first_line.trim_start().starts_with(['{', '[']) => {
            Format::Jsonl
        }
        false => Format::Csv,
        // Without a field, JSON Lines is still recognized, so that it is refused and not read as prose.
        true if json_keys(first_line).is_ok_and(|keys| !keys.is_empty()) => Format::Jsonl,
        true => Format::Text,
    });
    // A file with nothing in it has no header, and no documents.
    let is_empty = first_line.is_empty() && reader.at_end();
    if is_empty && matches!(format, Format::Csv | Format::Tsv) { Format::Text } else { format }
}
