//! Excel and OpenDocument workbooks.

use std::path::Path;

use calamine::{Data, Range, Reader, SheetVisible, open_workbook_auto};

use crate::error::{Error, Result, list};

/// One sheet as tab-separated text, with its rows where the spreadsheet shows them.
///
/// It is the sheet called `wanted`, else the only visible one whose text `is_table` accepts.
pub(super) fn read_sheet(file: &Path, wanted: Option<&str>, is_table: impl Fn(&str) -> bool) -> Result<String> {
    let damaged =
        |error| Error::invalid(file, format!("the workbook cannot be read ({error}); save it as \"CSV UTF-8\""));
    let mut workbook = open_workbook_auto(file).map_err(damaged)?;
    let sheets = workbook.sheets_metadata().to_vec();
    if let Some(wanted) = wanted {
        let Some(sheet) = sheets.iter().find(|sheet| sheet.name.to_lowercase() == wanted.to_lowercase()) else {
            let names = list(sheets.iter().map(|sheet| &sheet.name));
            return Err(Error::ambiguous(
                file,
                "sheet",
                format!("`sheet` is \"{wanted}\", but the sheets are {names}"),
            ));
        };
        return Ok(to_text(&workbook.worksheet_range(&sheet.name).map_err(damaged)?));
    }
    let mut tables = Vec::new();
    for sheet in sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        tables.push((&sheet.name, to_text(&workbook.worksheet_range(&sheet.name).map_err(damaged)?)));
    }
    // If no sheet is a table, the first one is read, for the error that says why.
    if tables.iter().any(|(_, text)| is_table(text)) {
        tables.retain(|(_, text)| is_table(text));
    } else {
        tables.truncate(1);
    }
    if tables.len() > 1 {
        let names = list(tables.iter().map(|(name, _)| name));
        return Err(Error::ambiguous(
            file,
            "sheet",
            format!("several sheets hold a table; choose with `sheet` among {names}"),
        ));
    }
    Ok(tables.pop().map_or_default(|(_, text)| text))
}

fn to_text(sheet: &Range<Data>) -> String {
    let mut text = "\n".repeat(sheet.start().map_or(0, |(row, _)| row as usize));
    for row in sheet.rows() {
        text += &row.iter().map(cell_text).collect::<Vec<_>>().join("\t");
        text.push('\n');
    }
    text
}

fn cell_text(cell: &Data) -> String {
    match cell {
        Data::String(text) => format!("\"{}\"", text.replace('"', "\"\"")),
        Data::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}")
        }
        other => other.to_string(),
    }
}
