//! What files' names say about them. The rules are the same in a folder and in an archive.

use std::ffi::OsStr;
use std::fmt::Write;
use std::path::Path;

use foldhash::{HashMap, HashSet};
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

/// Whether a file is, by its name, a README or its like, which describes a data set and holds none of its records.
pub fn is_documentation(path: &Path) -> bool {
    const NAMES: [&str; 8] =
        ["readme", "license", "licence", "copying", "notice", "changelog", "citation", "authors"];
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem = name.split('.').next().unwrap_or("");
    match &*extension(path) {
        "md" | "markdown" | "rst" => true,
        "" | "txt" | "html" | "pdf" | "cff" | "bib" => NAMES.contains(&stem),
        _ => false,
    }
}

/// The class of each file: the name of the outermost class folder that it is in. A file that stands beside the
/// class folders, as a README does, has none.
pub fn folder_labels(files: &[impl AsRef<Path>]) -> Vec<Option<String>> {
    let classes = class_folders(files);
    let label = |file: &Path| {
        let folder = file.ancestors().skip(1).filter(|folder| classes.contains(folder)).last()?;
        Some(printable(folder.file_name()?))
    };
    files.iter().map(|file| label(file.as_ref())).collect()
}

/// A folder without subfolders is a class. One that has both files and subfolders may be a class, as `sport` with
/// `sport/old` is, or hold the classes, as `train` with `train/urls.txt` does. It is a class if it stands beside a
/// folder without subfolders, or if it stands beside any folder and has at least half of its files at the top.
fn class_folders(files: &[impl AsRef<Path>]) -> HashSet<&Path> {
    #[derive(Default)]
    struct Folder {
        own_files: usize,
        deeper_files: usize,
    }
    let mut folders: HashMap<&Path, Folder> = HashMap::default();
    for file in files.iter().map(AsRef::as_ref) {
        for (height, path) in file.ancestors().skip(1).enumerate() {
            let folder = folders.entry(path).or_default();
            if height > 0 {
                folder.deeper_files += 1;
            } else if !is_documentation(file) {
                folder.own_files += 1;
            }
        }
    }
    let leaves = folders.iter().filter(|(_, folder)| folder.deeper_files == 0);
    let has_a_leaf: HashSet<&Path> = leaves.filter_map(|(path, _)| path.parent()).collect();
    let mut subfolders: HashMap<&Path, usize> = HashMap::default();
    for parent in folders.keys().filter_map(|path| path.parent()) {
        *subfolders.entry(parent).or_default() += 1;
    }
    let is_class = |path: &Path, folder: &Folder| {
        let is_like_its_siblings = |parent: &Path| {
            has_a_leaf.contains(parent) || subfolders[parent] > 1 && folder.own_files >= folder.deeper_files
        };
        folder.deeper_files == 0 || folder.own_files > 0 && path.parent().is_some_and(is_like_its_siblings)
    };
    folders.iter().filter(|(path, folder)| is_class(path, folder)).map(|(&path, _)| path).collect()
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
