//! An open file that a forked child does not inherit.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

/// An open file, read and written by offset. Its locks end when it is dropped or its process dies.
pub(super) struct Handle(Option<File>);

impl Handle {
    pub fn open(path: &Path, writable: bool) -> io::Result<Self> {
        Self::new(|| File::options().read(true).write(writable).open(path))
    }

    /// Opens a file for reading, if there is one.
    pub fn open_if_present(path: &Path) -> io::Result<Option<Self>> {
        match Self::open(path, false) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// A file with no name, in this folder or else in the system's temporary one.
    pub fn temporary(folder: &Path) -> io::Result<Self> {
        Self::new(|| tempfile::tempfile_in(folder).or_else(|_| tempfile::tempfile()))
    }

    fn new(open: impl FnOnce() -> io::Result<File>) -> io::Result<Self> {
        Ok(Self(Some(system::open(open)?)))
    }

    pub fn file(&self) -> &File {
        self.0.as_ref().expect("the file is open until the handle is dropped")
    }

    pub fn len(&self) -> io::Result<u64> {
        Ok(self.file().metadata()?.len())
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        system::read_at(self.file(), buffer, offset)
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        system::write_at(self.file(), bytes, offset)
    }

    /// Waits until what was written is on the disk.
    pub fn sync(&self) -> io::Result<()> {
        self.file().sync_data()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(file) = self.0.take() {
            system::close(file);
        }
    }
}

/// Tells a file from any other that exists at the same time, whatever their names.
pub(super) fn file_id(metadata: &Metadata) -> u64 {
    system::file_id(metadata)
}

/// A hash that is the same throughout a process.
pub(super) fn hash_of(value: impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library has no hooks for fork")]
mod system {
    use std::cell::RefCell;
    use std::collections::BTreeSet;
    use std::fs::{File, Metadata};
    use std::io;
    use std::os::fd::{AsRawFd, RawFd};
    use std::os::unix::fs::{FileExt, MetadataExt};
    use std::sync::{Mutex, MutexGuard, Once, PoisonError};

    use rusqlite::ffi;

    /// SQLite's global mutexes, in an order in which it nests them.
    const SQLITE_MUTEXES: [i32; 6] = [
        ffi::SQLITE_MUTEX_STATIC_MAIN,
        ffi::SQLITE_MUTEX_STATIC_OPEN,
        ffi::SQLITE_MUTEX_STATIC_PRNG,
        ffi::SQLITE_MUTEX_STATIC_LRU,
        ffi::SQLITE_MUTEX_STATIC_PMEM,
        ffi::SQLITE_MUTEX_STATIC_MEM,
    ];

    static OPEN_FILES: Mutex<BTreeSet<RawFd>> = Mutex::new(BTreeSet::new());

    thread_local! {
        static HELD_OVER_FORK: RefCell<Option<MutexGuard<'static, BTreeSet<RawFd>>>> = const { RefCell::new(None) };
    }

    fn open_files() -> MutexGuard<'static, BTreeSet<RawFd>> {
        OPEN_FILES.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes every global mutex, so that no thread which the child lacks holds one.
    extern "C" fn before_fork() {
        HELD_OVER_FORK.set(Some(open_files()));
        for mutex in SQLITE_MUTEXES {
            // SAFETY: SQLite's static mutexes always exist, and a thread that forks is not inside SQLite.
            unsafe { ffi::sqlite3_mutex_enter(ffi::sqlite3_mutex_alloc(mutex)) };
        }
    }

    extern "C" fn after_fork() {
        for mutex in SQLITE_MUTEXES {
            // SAFETY: `before_fork` entered it on this thread.
            unsafe { ffi::sqlite3_mutex_leave(ffi::sqlite3_mutex_alloc(mutex)) };
        }
        HELD_OVER_FORK.take();
    }

    /// Points the inherited descriptors at the null device. They would keep the parent's locks alive after its death.
    extern "C" fn after_fork_in_child() {
        HELD_OVER_FORK.with_borrow(|files| {
            for &descriptor in files.iter().flat_map(|files| files.iter()) {
                // SAFETY: the descriptor is a live handle's, and stays open for that handle to close.
                unsafe {
                    let null = libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY);
                    libc::dup2(null, descriptor);
                    libc::close(null);
                }
            }
        });
        after_fork();
    }

    pub fn open(open: impl FnOnce() -> io::Result<File>) -> io::Result<File> {
        static HOOKS: Once = Once::new();
        // SAFETY: both calls only set up global state, and the hooks live as long as the process.
        HOOKS.call_once(|| unsafe {
            ffi::sqlite3_initialize();
            libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork_in_child));
        });
        let mut files = open_files();
        let file = open()?;
        files.insert(file.as_raw_fd());
        Ok(file)
    }

    pub fn close(file: File) {
        let mut files = open_files();
        files.remove(&file.as_raw_fd());
        drop(file);
    }

    pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        file.read_exact_at(buffer, offset)
    }

    pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    pub fn file_id(metadata: &Metadata) -> u64 {
        super::hash_of((metadata.dev(), metadata.ino()))
    }
}

#[cfg(not(unix))]
mod system {
    use std::fs::{File, Metadata};
    use std::io::{self, Read, Seek, SeekFrom, Write};

    pub fn open(open: impl FnOnce() -> io::Result<File>) -> io::Result<File> {
        open()
    }

    pub fn close(_: File) {}

    pub fn read_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }

    pub fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)
    }

    pub fn file_id(metadata: &Metadata) -> u64 {
        super::hash_of(metadata.created().ok())
    }
}
