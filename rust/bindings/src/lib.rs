//! The private module `textmill._core`: conversion between Python and the core, and nothing else.

mod arrays;
mod batch;
mod classifier;
mod clean;
mod decode;
mod error;
mod fasttext;
mod hits;
mod linear;
mod lists;
mod lm;
mod mixins;
mod ngram;
mod options;
mod runtime;
mod search;
mod search_values;
mod sparse;
mod store;
mod strings;
mod text;
mod texts;
mod tokenizer;
mod tokenizer_batches;
mod tokenizer_calls;
mod trainer;
mod vector_lookups;
mod vector_table;
mod vectors;
mod vocab;
mod word2vec;
mod word_strings;

#[global_allocator]
static ALLOCATOR: textmill_core::runtime::HugePages = textmill_core::runtime::HugePages;

// Python objects swap their snapshots, and Python's strings are read, under the GIL.
#[pyo3::pymodule(gil_used = true)]
mod _core {
    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_THREADS: usize = textmill_core::runtime::MAX_THREADS;

    #[pymodule_export]
    const ACCENTS: &str = textmill_core::tokenizer::ACCENTS;
    #[pymodule_export]
    const SMALLEST_MAPPED: u64 = textmill_core::store::SMALLEST_MAPPED;

    #[pymodule_export]
    use crate::{
        batch::is_small_batch,
        classifier::{Classifier, LinearModel, Training},
        clean::{
            Benchmark, Likeness, clean_corpus, find_duplicates, gopher_measures, settle, survey,
            write_surveyed,
        },
        decode::StreamDecoder,
        fasttext::FastTextClassifier,
        linear::{added_counts, class_scores, class_sums, log_odds, log_shares, sparse_scores},
        lm::{Guide, LanguageModel, LanguageModelMixin},
        ngram::{NgramCounts, NgramCountsMixin, ngrams},
        runtime::{force_scalar, keep_within, memory, set_memory, set_threads, set_threads_here, threads},
        search::{Additions, SearchIndex, nearest_texts},
        sparse::{Bags, Recipe, document_frequencies, highest_in_rows, is_sound, weigh},
        store::{Container, FileBytes, dumps, save, saved_size, write_file},
        text::{Analyzer, AnalyzerMixin, sentences},
        texts::{
            ArrowColumn, Documents, Records, Selection, divide, extension, find_field, folder_labels,
            format_of, is_data, is_documentation, read_through,
        },
        tokenizer::{Tokenizer, split_patterns},
        tokenizer_calls::TokenizerMixin,
        trainer::Trainer,
        vector_lookups::KeyedVectorsMixin,
        vector_table::VectorTable,
        vectors::{KeyedVectors, Subwords, highest},
        vocab::{IdCorpus, Words},
        word2vec::{Network, merged_changes},
    };
}
