//! What files' names say about them. The rules are the same in a folder and in an archive.

use std::ffi::OsStr;
use std::fmt::Write;
use std::path::Path;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::{Result, ensure};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text,
    Jsonl,
    Csv,
    Tsv,
    FastText,
    Parquet,
}

/// The last three are how people name a Parquet file for the compression inside it.
const COMPRESSIONS: [&str; 9] = ["gz", "gzip", "zst", "zstd", "xz", "bz2", "snappy", "brotli", "lz4"];

/// A path's extension in lower case, not counting that of any compression: `csv` for a.CSV.gz.
pub fn extension(path: &Path) -> String {
    let of = |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if COMPRESSIONS.contains(&&*of(path)) { of(&path.with_extension("")) } else { of(path) }
}

pub fn format_of(path: &Path) -> Result<Option<Format>> {
    let extension = extension(path);
    let is_workbook = matches!(&*extension, "xlsx" | "xlsm" | "xls" | "ods");
    ensure!(!is_workbook, Input, "{} is a workbook; save its sheet as CSV", path.display());
    Ok(match &*extension {
        "jsonl" | "ndjson" | "json" => Some(Format::Jsonl),
        "csv" => Some(Format::Csv),
        "tsv" | "tab" => Some(Format::Tsv),
        "parquet" | "pq" => Some(Format::Parquet),
        _ => None,
    })
}

/// False for the files and folders that editors, desktops and Spark leave beside the data.
pub fn is_data(name: &OsStr) -> bool {
    const PREFIXES: [&str; 4] = [".", "~$", "_started_", "_committed_"];
    const SPARKS: [&str; 6] =
        ["_SUCCESS", "_temporary", "_metadata", "_common_metadata", "_spark_metadata", "_delta_log"];
    const DESKTOPS: [&str; 6] =
        ["desktop.ini", "Thumbs.db", "ehthumbs.db", "$RECYCLE.BIN", "__MACOSX", "Icon\r"];
    let name = name.to_string_lossy();
    let is_clutter = PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || SPARKS.contains(&&*name)
        || DESKTOPS.iter().any(|known| name.eq_ignore_ascii_case(known));
    !is_clutter
}

/// The name of each file's folder. A file that stands beside other files' folders, as a README does, has none.
pub fn folder_labels(files: &[impl AsRef<Path>]) -> Vec<Option<String>> {
    let outer: HashSet<&Path> = files.iter().flat_map(|file| file.as_ref().ancestors().skip(2)).collect();
    let label = |file: &Path| {
        let folder = file.parent().filter(|folder| !outer.contains(folder))?;
        Some(printable(folder.file_name()?))
    };
    files.iter().map(|file| label(file.as_ref())).collect()
}

/// A name as valid Unicode, with an escape such as `\xff` for each byte that is not UTF-8.
pub fn printable(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text += chunk.valid();
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    }
    text
}
