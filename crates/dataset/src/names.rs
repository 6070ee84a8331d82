//! Users' names: their one spelling, and how they pass through a spreadsheet unchanged.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// A name in Unicode's composed form (NFC), in which spellings that look the same are equal.
///
/// ```
/// assert_eq!(crosspose_dataset::canonical_name("cre\u{300}me"), "crème");
/// ```
pub fn canonical_name(name: &str) -> Cow<'_, str> {
    if is_nfc(name) { name.into() } else { name.nfc().collect::<String>().into() }
}

/// Text as a cell of a file that a spreadsheet may open. Every table that this crate reads gives the text back.
///
/// A leading apostrophe marks text that would be taken for a formula, that starts with an apostrophe, or that has a
/// line break or white space at an end. White space at the end is closed by another apostrophe.
///
/// ```
/// use crosspose_dataset::{escape_cell, unescape_cell};
///
/// assert_eq!(escape_cell("=1+1"), "'=1+1");
/// assert_eq!(unescape_cell("'=1+1"), "=1+1");
/// assert_eq!(unescape_cell("'t Hooft"), "'t Hooft");
/// ```
pub fn escape_cell(text: &str) -> Cow<'_, str> {
    if text.trim_end_matches('\'').ends_with(is_padding) {
        format!("'{text}'").into()
    } else if text.starts_with(['=', '+', '-', '@', '\''])
        || text.starts_with(is_padding)
        || text.contains(['\n', '\r'])
    {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// The inverse of [`escape_cell`]. A cell which that function cannot have written is returned as it is.
pub fn unescape_cell(cell: &str) -> &str {
    let Some(opened) = cell.strip_prefix('\'') else { return cell };
    let closed = opened.strip_suffix('\'').unwrap_or(opened);
    [opened, closed].into_iter().find(|text| escape_cell(text) == cell).unwrap_or(cell)
}

/// Whether a character is trimmed from the ends of a cell. Files that were joined have byte order marks inside.
pub(crate) fn is_padding(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}
