//! Lists of pairs to verify: LFW's `pairs.txt`, CFP's protocol folder, and tables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};
use crate::headings::{Roles, Vocabulary, default_role, look_up, stated_role};
use crate::listing::Listing;
use crate::media::{has_extension, is_image};
use crate::options::{ReadOptions, Role};
use crate::paths::{comparable, match_paths};
use crate::table::{DELIMITERS, Header, Table, names_an_image, read_table_text, rows};
use crate::text::{numbered_lines, read_text, split_line};

const HEADINGS: &Vocabulary = &[
    (Role::A, "a patha path1 imagea image1 img1 filea file1 filex photo1 first left"),
    (Role::B, "b pathb path2 imageb image2 img2 fileb file2 filey photo2 second right"),
    (Role::Same, "same issame"),
    (Role::Same, "genuine isgenuine match ismatch label target decision"),
    (Role::Fold, "fold foldid kfold"),
];

/// Two samples to compare.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pair {
    /// The index of the first sample in its listing.
    pub a: usize,
    /// The index of the second sample in its listing.
    pub b: usize,
    /// Whether the two show one identity.
    pub same: bool,
    /// The pair's fold, numbered from 0 in order of appearance. A list with no folds is all fold 0.
    pub fold: usize,
}

/// A pair as its file lists it.
struct ListedPair {
    paths: [String; 2],
    same: bool,
    fold: String,
    place: Place,
}

/// Reads a list of pairs, and finds their images in `listing` by the ends of their paths.
///
/// `source` is LFW's `pairs.txt`; a table with the columns `a`, `b`, `same` and optionally `fold`; or CFP's `Protocol`
/// folder, which gives its frontal-profile pairs, or the folder `Split/FF` or `Split/FP` inside that.
pub fn read_pairs(source: &Path, listing: &Listing, options: &ReadOptions) -> Result<Vec<Pair>> {
    let listed = if source.is_dir() { read_cfp(source)? } else { read_file(source, options)? };
    if listed.is_empty() {
        return Err(Error::invalid(source, "there are no pairs"));
    }
    let wanted: Vec<String> = listed.iter().flat_map(|pair| &pair.paths).map(|path| comparable(path)).collect();
    let path = |index| listing.image_path(index).map_or_default(|path| comparable(&path.to_string_lossy()));
    let known: Vec<String> = (0..listing.records().len()).map(path).collect();
    let samples = match_paths(&wanted, &known).map_err(|index| {
        let pair = &listed[index / 2];
        let (path, input) = (&pair.paths[index % 2], listing.whole());
        pair.place.clone().invalid(format!("\"{path}\" is not the path of exactly one sample of {input}"))
    })?;
    let mut folds = HashMap::new();
    let mut pairs = Vec::new();
    for (pair, &[a, b]) in listed.iter().zip(samples.as_chunks().0) {
        let next = folds.len();
        pairs.push(Pair { a, b, same: pair.same, fold: *folds.entry(&pair.fold).or_insert(next) });
    }
    Ok(pairs)
}

/// Whether a file is a list of pairs of images, and so no manifest.
pub fn is_pair_list(file: &Path, options: &ReadOptions) -> bool {
    let is_path = |cell: &String| cell.contains('/') || is_image(Path::new(cell));
    let names_images = |pairs: Vec<ListedPair>| pairs.first().is_some_and(|pair| pair.paths.iter().all(is_path));
    file.is_file() && has_extension(file, "csv tsv txt") && read_file(file, options).is_ok_and(names_images)
}

fn read_file(file: &Path, options: &ReadOptions) -> Result<Vec<ListedPair>> {
    let is_known = |heading: &str| look_up(HEADINGS, heading).is_some() || stated_role(options, heading).is_some();
    let text = read_table_text(file, options, |text| Header::find(text, 2, is_known).is_some())?;
    match Header::find(&text, 2, is_known).or_else(|| header_of_plain_list(&text)) {
        Some(header) => read_table(&Table::new(file, text, header), options),
        None => read_lfw(file, &text),
    }
}

/// A list with no header has two images on each line, then whether they are the same, and perhaps the fold.
fn header_of_plain_list(text: &str) -> Option<Header> {
    DELIMITERS.into_iter().chain(*b" ").find_map(|delimiter| {
        let first = rows(text, delimiter).next().filter(|row| matches!(row.len(), 3 | 4) && names_an_image(row))?;
        let headings = ["a", "b", "same", "fold"][..first.len()].iter().map(|&heading| heading.into()).collect();
        Some(Header { headings, ..Header::absent(&first, delimiter) })
    })
}

fn read_table(table: &Table, options: &ReadOptions) -> Result<Vec<ListedPair>> {
    let roles = Roles::new(&table.file, &table.header.headings, HEADINGS, options);
    let (a, b, same) = (roles.required(Role::A)?, roles.required(Role::B)?, roles.required(Role::Same)?);
    let fold = roles.column(Role::Fold)?;
    let may_be_folds =
        |&column: &usize| ["split", "set", "group"].contains(&roles.names[column].to_lowercase().as_str());
    let doubtful = roles.unknown().into_iter().find(may_be_folds);
    if let Some(column) = doubtful.filter(|_| fold.is_none() && default_role(options).is_none()) {
        return Err(roles.doubt(column, Role::Fold));
    }
    let mut pairs = Vec::new();
    for row in table.rows() {
        let row = row?;
        let filled = |column: usize| -> Result<String> {
            Ok(row.text(Some(column))?.ok_or_else(|| row.bad_cell(column, "and must be filled in"))?.to_owned())
        };
        pairs.push(ListedPair {
            paths: [filled(a)?, filled(b)?],
            same: row.truth(same)?,
            fold: fold.map(filled).transpose()?.unwrap_or_default(),
            place: Place::row(&table.file, row.row.number),
        });
    }
    Ok(pairs)
}

/// LFW's first line has the number of folds, unless that is 1, and the number of pairs of each kind in a fold.
fn read_lfw(file: &Path, text: &str) -> Result<Vec<ListedPair>> {
    let mut lines =
        numbered_lines(text).map(|(row, line)| (row, split_line(line))).filter(|(_, cells)| !cells.is_empty());
    let counts =
        lines.next().and_then(|(_, cells)| cells.iter().map(|cell| cell.parse().ok()).collect::<Option<Vec<u32>>>());
    let (folds, per_fold) = match counts.as_deref() {
        Some(&[each @ 1..=u32::MAX]) => (1, 2 * u64::from(each)),
        Some(&[folds, each @ 1..=u32::MAX]) => (u64::from(folds), 2 * u64::from(each)),
        _ => {
            let problem = "this is neither LFW's pairs.txt nor a table with the columns a, b and same; say what its \
                           headings are with `columns`, as in first=a";
            return Err(Error::ambiguous(file, "columns", problem));
        }
    };
    let image = |name: &str, number: &str| Some(format!("{name}/{name}_{:04}", number.parse::<u32>().ok()?));
    let mut pairs = Vec::new();
    for (index, (row, cells)) in (0..).zip(lines) {
        let (a, b) = match cells[..] {
            [name, first, second] => (image(name, first), image(name, second)),
            [name, first, other, second] => (image(name, first), image(other, second)),
            _ => (None, None),
        };
        let place = Place::row(file, row);
        let (Some(a), Some(b)) = (a, b) else {
            return Err(place.invalid("a pair must be NAME NUMBER NUMBER, or NAME NUMBER NAME NUMBER"));
        };
        pairs.push(ListedPair { paths: [a, b], same: cells.len() == 3, fold: (index / per_fold).to_string(), place });
    }
    let announced = folds.saturating_mul(per_fold);
    if pairs.len() as u64 != announced {
        return Err(Error::invalid(file, format!("it announces {announced} pairs but holds {}", pairs.len())));
    }
    Ok(pairs)
}

/// Each fold of CFP is a folder with `same.txt` and `diff.txt`, whose lines hold the numbers of two images.
fn read_cfp(folder: &Path) -> Result<Vec<ListedPair>> {
    let folder = folder.canonicalize().map_err(Error::io(folder))?;
    let split =
        ["Protocol/Split/FP", "Split/FP", "FP"].iter().map(|inner| folder.join(inner)).find(|split| split.is_dir());
    let split = split.unwrap_or(folder);
    let Some(protocol) = split.ancestors().nth(2).filter(|protocol| protocol.join("Pair_list_F.txt").is_file()) else {
        return Err(Error::invalid(
            &split,
            "a folder of pairs must be CFP's Protocol, or Split/FF or Split/FP in that",
        ));
    };
    let second_list = if split.ends_with("FF") { "Pair_list_F.txt" } else { "Pair_list_P.txt" };
    let images = [read_cfp_images(&protocol.join("Pair_list_F.txt"))?, read_cfp_images(&protocol.join(second_list))?];
    let entries = std::fs::read_dir(&split).map_err(Error::io(&split))?;
    let mut folds: Vec<PathBuf> =
        entries.flatten().map(|entry| entry.path()).filter(|fold| fold.join("same.txt").is_file()).collect();
    folds.sort();

    let mut pairs = Vec::new();
    for (fold, (name, same)) in
        folds.iter().flat_map(|fold| [("same.txt", true), ("diff.txt", false)].map(|kind| (fold, kind)))
    {
        let file = fold.join(name);
        for (row, line) in numbered_lines(&read_text(&file)?).filter(|(_, line)| !line.trim().is_empty()) {
            let place = Place::row(&file, row);
            let found = match split_line(line)[..] {
                [a, b] => images[0].get(a).zip(images[1].get(b)),
                _ => None,
            };
            let Some((a, b)) = found else {
                return Err(place.invalid("a pair must be the numbers of two listed images"));
            };
            pairs.push(ListedPair { paths: [a.clone(), b.clone()], same, fold: fold.display().to_string(), place });
        }
    }
    Ok(pairs)
}

/// The path of each image, by its number.
fn read_cfp_images(file: &Path) -> Result<HashMap<String, String>> {
    let text = read_text(file)?;
    let entries = numbered_lines(&text).filter_map(|(_, line)| line.trim().split_once([' ', '\t']));
    Ok(entries.map(|(number, path)| (number.to_owned(), path.trim().to_owned())).collect())
}
