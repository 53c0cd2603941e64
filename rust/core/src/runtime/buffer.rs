//! An array that grows with the corpus: in memory within the budget, and in a mapped temporary file past it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::Pod;
use memmap2::MmapMut;

use super::job::Job;
use super::memory::{Claim, spill_folder};
use super::resident::SpillMap;
use crate::{Error, Result};

/// Smaller buffers are not worth a file, or the counting.
const ALWAYS_IN_MEMORY: usize = 64 << 10;

pub struct Buffer<T>(Place<T>);

enum Place<T> {
    Memory(Vec<T>, Claim),
    /// The file has no name, so it goes away however the process ends.
    Disk {
        file: File,
        map: SpillMap,
        length: usize,
    },
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

/// Wraps a few items, which do not count against the memory budget.
impl<T> From<Vec<T>> for Buffer<T> {
    fn from(items: Vec<T>) -> Self {
        Buffer(Place::Memory(items, Claim::default()))
    }
}

/// Takes the disk space first: a mapped write that finds none would kill the process.
fn mapped(mut file: &File, bytes: usize) -> io::Result<SpillMap> {
    match fs4::FileExt::allocate(file, bytes as u64) {
        // Some file systems, such as older NFS, cannot preallocate. Writing zeros takes the space too.
        Err(error) if error.kind() == io::ErrorKind::Unsupported => {
            let missing = bytes as u64 - file.seek(SeekFrom::End(0))?;
            io::copy(&mut io::repeat(0).take(missing), &mut file)?;
        }
        outcome => outcome?,
    }
    file.set_len(bytes as u64)?;
    // SAFETY: no other process can open a file without a name, and only one of our maps of it is ever used.
    unsafe { MmapMut::map_mut(file) }.map(SpillMap::new)
}

impl<T: Pod> Buffer<T> {
    pub fn zeroed(length: usize) -> Result<Self> {
        let mut buffer = Buffer::default();
        buffer.extend_zeroed(length)?;
        Ok(buffer)
    }

    pub fn of(items: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut buffer = Buffer::default();
        items.into_iter().try_for_each(|item| buffer.push(item)).map(|()| buffer)
    }

    #[inline]
    pub fn push(&mut self, item: T) -> Result<()> {
        self.extend(&[item])
    }

    #[inline]
    pub fn extend(&mut self, new: &[T]) -> Result<()> {
        let start = self.len();
        self.reserve(start + new.len())?;
        match &mut self.0 {
            Place::Memory(items, _) => items.extend_from_slice(new),
            Place::Disk { length, .. } => {
                *length += new.len();
                self[start..].copy_from_slice(new);
            }
        }
        Ok(())
    }

    /// As `Job::append_all`.
    pub fn append_all(&mut self, parts: &[impl AsRef<[T]> + Sync], job: &Job) -> Result<()>
    where
        T: Send + Sync,
    {
        self.reserve(self.len() + parts.iter().map(|part| part.as_ref().len()).sum::<usize>())?;
        match &mut self.0 {
            Place::Memory(items, _) => job.append_all(items, parts),
            Place::Disk { .. } => parts.iter().try_for_each(|part| self.extend(part.as_ref())),
        }
    }

    /// Returns the new items.
    pub fn extend_zeroed(&mut self, count: usize) -> Result<&mut [T]> {
        let start = self.len();
        if let Place::Memory(items, claim) = &mut self.0
            && start == 0
            && (count * size_of::<T>() <= ALWAYS_IN_MEMORY || claim.grow_to(count * size_of::<T>()))
            && let Ok(zeros) = bytemuck::try_zeroed_vec(count)
        {
            // Fresh pages are zero already, and the threads that fill them share the cost of getting them.
            *items = zeros;
        }
        self.reserve(start + count)?;
        match &mut self.0 {
            Place::Memory(items, _) => items.resize(start + count, T::zeroed()),
            Place::Disk { length, .. } => *length += count,
        }
        Ok(&mut self[start..])
    }

    pub fn truncate(&mut self, kept: usize) {
        if let Place::Disk { .. } = self.0 {
            // `extend_zeroed` relies on the file holding only zeros past the length.
            self[kept..].fill(T::zeroed());
        }
        match &mut self.0 {
            Place::Memory(items, _) => items.truncate(kept),
            Place::Disk { length, .. } => *length = kept,
        }
    }

    #[inline]
    fn reserve(&mut self, wanted: usize) -> Result<()> {
        let capacity = match &self.0 {
            Place::Memory(items, _) => items.capacity(),
            Place::Disk { map, .. } => map.len() / size_of::<T>(),
        };
        if wanted <= capacity { Ok(()) } else { self.grow(wanted.max(capacity + capacity / 2).max(16)) }
    }

    #[cold]
    fn grow(&mut self, capacity: usize) -> Result<()> {
        let bytes = capacity * size_of::<T>();
        let failed = |source| Error::Spill { folder: spill_folder(), source };
        match &mut self.0 {
            Place::Disk { file, map, .. } => *map = mapped(file, bytes).map_err(failed)?,
            Place::Memory(items, claim) => {
                let may_stay = bytes <= ALWAYS_IN_MEMORY || claim.grow_to(bytes);
                if !may_stay || items.try_reserve_exact(capacity - items.len()).is_err() {
                    let file = tempfile::tempfile_in(spill_folder()).map_err(failed)?;
                    let mut map = mapped(&file, bytes).map_err(failed)?;
                    map[..size_of_val(&items[..])].copy_from_slice(bytemuck::cast_slice(items));
                    self.0 = Place::Disk { file, map, length: items.len() };
                }
            }
        }
        Ok(())
    }
}

impl Buffer<u32> {
    /// The items as atomics, for several threads to count in.
    pub fn as_atomic(&mut self) -> &[AtomicU32] {
        // SAFETY: the two types have one size and one alignment, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts(self.as_mut_ptr().cast(), self.len()) }
    }
}

/// `words` as atomics, for several threads to write to, each at places of its own.
pub fn shared_words(words: &mut [u64]) -> &[AtomicU64] {
    assert!(words.is_empty() || words.as_ptr().cast::<AtomicU64>().is_aligned());
    if words.is_empty() {
        return &[];
    }
    // SAFETY: the two types have one size, the alignment was checked, and the borrow is exclusive.
    unsafe { std::slice::from_raw_parts(words.as_mut_ptr().cast(), words.len()) }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Place::Memory(items, _) => items,
            Place::Disk { map, length, .. } => bytemuck::cast_slice(&map[..length * size_of::<T>()]),
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Place::Memory(items, _) => items,
            Place::Disk { map, length, .. } => bytemuck::cast_slice_mut(&mut map[..*length * size_of::<T>()]),
        }
    }
}
