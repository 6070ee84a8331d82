//! A virtual file system through which SQLite reads and writes a transaction's [`Pages`], and nothing else.
#![allow(unsafe_code, reason = "SQLite takes a file system as a table of C functions")]

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::rc::Rc;
use std::sync::Once;

use rusqlite::ffi::{self, SQLITE_OK, sqlite3_file, sqlite3_vfs};
use rusqlite::{Connection, OpenFlags};

use super::PAGE_SIZE;
use super::pages::Pages;
use crate::error::{Problem, StoreResult};
use crate::process::Owned;

const NAME: &CStr = c"crosspose";

/// Pages that a connection shares with its transaction.
#[derive(Clone)]
pub(super) struct SharedPages(Rc<RefCell<Owned<Pages>>>);

impl SharedPages {
    pub fn new(pages: Pages) -> Self {
        Self(Rc::new(RefCell::new(Owned::new(pages))))
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Pages) -> StoreResult<T>) -> StoreResult<T> {
        work(self.0.borrow_mut().get_mut().ok_or(Problem::Forked)?)
    }
}

thread_local! {
    /// The pages for the connection that this thread is opening.
    static OPENING: Cell<Option<SharedPages>> = const { Cell::new(None) };
    /// What lies behind the last I/O error that SQLite was given on this thread.
    static FAILURE: Cell<Option<Problem>> = const { Cell::new(None) };
}

/// Why SQLite has just reported an I/O error.
pub(super) fn take_failure() -> Option<Problem> {
    FAILURE.take()
}

/// A connection to these pages. It must stay on this thread, and its journal must be turned off before it writes.
pub(super) fn connect(pages: &SharedPages) -> rusqlite::Result<Connection> {
    static REGISTER: Once = Once::new();
    // SAFETY: the default file system always exists. Its copy lends the functions for time and randomness, and is
    // leaked, since SQLite keeps the pointer.
    REGISTER.call_once(|| unsafe {
        let vfs = sqlite3_vfs {
            szOsFile: size_of::<OpenFile>() as c_int,
            zName: NAME.as_ptr(),
            xOpen: Some(open),
            xDelete: Some(delete),
            xAccess: Some(access),
            xFullPathname: Some(full_pathname),
            ..*ffi::sqlite3_vfs_find(std::ptr::null())
        };
        ffi::sqlite3_vfs_register(Box::leak(Box::new(vfs)), 0);
    });
    OPENING.set(Some(pages.clone()));
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags_and_vfs("gallery", flags, NAME);
    OPENING.take();
    connection
}

/// What SQLite holds as its open file.
#[repr(C)]
struct OpenFile {
    base: sqlite3_file,
    pages: SharedPages,
}

static METHODS: ffi::sqlite3_io_methods = ffi::sqlite3_io_methods {
    iVersion: 1,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(ignore),
    xFileSize: Some(file_size),
    xLock: Some(ignore),
    xUnlock: Some(ignore),
    xCheckReservedLock: Some(check_reserved_lock),
    xFileControl: Some(file_control),
    xSectorSize: None,
    xDeviceCharacteristics: Some(device_characteristics),
    xShmMap: None,
    xShmLock: None,
    xShmBarrier: None,
    xShmUnmap: None,
    xFetch: None,
    xUnfetch: None,
};

/// Runs `work` on the pages of a file that [`open`] has filled in, and returns SQLite's result code.
unsafe fn with_pages(file: *mut sqlite3_file, work: impl FnOnce(&mut Pages) -> StoreResult<c_int>) -> c_int {
    // SAFETY: SQLite calls these methods only between `open` and `close`.
    let pages = unsafe { &(*file.cast::<OpenFile>()).pages };
    pages.with(work).unwrap_or_else(|problem| {
        FAILURE.set(Some(problem));
        ffi::SQLITE_IOERR
    })
}

unsafe extern "C" fn open(
    _: *mut sqlite3_vfs,
    _: *const c_char,
    file: *mut sqlite3_file,
    _: c_int,
    _: *mut c_int,
) -> c_int {
    let Some(pages) = OPENING.take() else {
        // SAFETY: SQLite gives `szOsFile` bytes, and does not close a file that has no methods.
        unsafe { (*file).pMethods = std::ptr::null() };
        return ffi::SQLITE_CANTOPEN;
    };
    // SAFETY: SQLite gives `szOsFile` bytes, aligned to 8.
    unsafe { file.cast::<OpenFile>().write(OpenFile { base: sqlite3_file { pMethods: &METHODS }, pages }) };
    SQLITE_OK
}

unsafe extern "C" fn close(file: *mut sqlite3_file) -> c_int {
    // SAFETY: `open` wrote it, and SQLite closes it once.
    unsafe { file.cast::<OpenFile>().drop_in_place() };
    SQLITE_OK
}

unsafe extern "C" fn read(file: *mut sqlite3_file, buffer: *mut c_void, length: c_int, offset: i64) -> c_int {
    // SAFETY: SQLite gives a buffer of this length.
    let buffer = unsafe { std::slice::from_raw_parts_mut(buffer.cast::<u8>(), length as usize) };
    let read = |pages: &mut Pages| {
        if offset.cast_unsigned() >= pages.size() {
            buffer.fill(0);
            return Ok(ffi::SQLITE_IOERR_SHORT_READ);
        }
        pages.read(buffer, offset.cast_unsigned()).map(|()| SQLITE_OK)
    };
    // SAFETY: the file is open.
    unsafe { with_pages(file, read) }
}

unsafe extern "C" fn write(file: *mut sqlite3_file, bytes: *const c_void, length: c_int, offset: i64) -> c_int {
    if length as usize != PAGE_SIZE {
        return ffi::SQLITE_IOERR_WRITE;
    }
    let page = offset.cast_unsigned() / PAGE_SIZE as u64;
    // SAFETY: SQLite gives a buffer of this length, and the file is open.
    unsafe {
        let contents = std::slice::from_raw_parts(bytes.cast::<u8>(), PAGE_SIZE);
        with_pages(file, |pages| pages.write_page(page, contents).map(|()| SQLITE_OK))
    }
}

unsafe extern "C" fn file_size(file: *mut sqlite3_file, size: *mut i64) -> c_int {
    // SAFETY: the file is open, and SQLite gives a place for the answer.
    unsafe {
        with_pages(file, |pages| {
            size.write(pages.size().cast_signed());
            Ok(SQLITE_OK)
        })
    }
}

/// A gallery's database never shrinks: its free pages are zeroed and used again.
extern "C" fn truncate(_: *mut sqlite3_file, _: i64) -> c_int {
    ffi::SQLITE_IOERR_TRUNCATE
}

/// Locking and syncing are done by [`Pages`].
extern "C" fn ignore(_: *mut sqlite3_file, _: c_int) -> c_int {
    SQLITE_OK
}

unsafe extern "C" fn check_reserved_lock(_: *mut sqlite3_file, is_locked: *mut c_int) -> c_int {
    // SAFETY: SQLite gives a place for the answer.
    unsafe { is_locked.write(0) };
    SQLITE_OK
}

extern "C" fn file_control(_: *mut sqlite3_file, _: c_int, _: *mut c_void) -> c_int {
    ffi::SQLITE_NOTFOUND
}

/// With this, SQLite reads the pages of a large value straight into its buffer.
extern "C" fn device_characteristics(_: *mut sqlite3_file) -> c_int {
    ffi::SQLITE_IOCAP_SUBPAGE_READ
}

extern "C" fn delete(_: *mut sqlite3_vfs, _: *const c_char, _: c_int) -> c_int {
    SQLITE_OK
}

/// No side file exists.
unsafe extern "C" fn access(_: *mut sqlite3_vfs, _: *const c_char, _: c_int, exists: *mut c_int) -> c_int {
    // SAFETY: SQLite gives a place for the answer.
    unsafe { exists.write(0) };
    SQLITE_OK
}

unsafe extern "C" fn full_pathname(_: *mut sqlite3_vfs, _: *const c_char, _: c_int, name: *mut c_char) -> c_int {
    // SAFETY: SQLite gives room for a path of hundreds of bytes.
    unsafe { name.copy_from(NAME.as_ptr(), NAME.count_bytes() + 1) };
    SQLITE_OK
}
