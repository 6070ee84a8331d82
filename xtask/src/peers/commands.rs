//! Every method and command through the command line at three sizes, with peak memory.

use anyhow::Result;
use crosspose::Method;
use crosspose::eval::TextTable;
use crosspose_benches::Posed;

use super::duration;
use super::scratch::Scratch;

const ROWS_PER_IDENTITY: usize = 15;
const WIDTH: usize = 384;

/// Writes `set.csv` and `set.npy`. With `splits`, a third of the identities are for testing.
fn write_set(scratch: &Scratch, rows: usize, splits: bool) -> Result<()> {
    let set = Posed::new(rows / ROWS_PER_IDENTITY, 3, 5, WIDTH);
    let split = |row: usize| match (set.identities[row] % 3, row % ROWS_PER_IDENTITY) {
        _ if !splits => "",
        (0, 5) => "gallery",
        (0, _) => "probe",
        _ => "train",
    };
    let lines: String =
        (0..rows).map(|row| format!("{},{},{}\n", set.identities[row], set.poses[row], split(row))).collect();
    std::fs::write(scratch.path("set.csv"), format!("identity,pose,split\n{lines}"))?;
    scratch.save("set.npy", set.features.rows())
}

fn table(
    title: &str,
    names: &[String],
    sizes: [usize; 3],
    mut measure: impl FnMut(usize) -> Result<Vec<(f64, f64)>>,
) -> Result<TextTable> {
    let mut table =
        TextTable::new(title, [title.to_owned()].into_iter().chain(sizes.map(|rows| format!("{rows} x {WIDTH}"))));
    table.rows = names.iter().map(|name| vec![name.clone()]).collect();
    for rows in sizes {
        table
            .rows
            .iter_mut()
            .zip(measure(rows)?)
            .for_each(|(row, (time, memory))| row.push(format!("{}, {memory:.0} MB", duration(time))));
    }
    Ok(table)
}

pub fn methods(scratch: &Scratch) -> Result<TextTable> {
    table("train", &Method::ALL.map(|method| method.to_string()), [300, 3000, 30_000], |rows| {
        write_set(scratch, rows, false)?;
        Method::ALL
            .iter()
            .map(|method| scratch.command(&format!("train set.csv --vectors set.npy --method {method} -o model")))
            .collect()
    })
}

pub fn commands(scratch: &Scratch) -> Result<TextTable> {
    const LINES: [(&str, &str); 8] = [
        ("train, auto", "train set.csv --vectors set.npy -o auto.model"),
        ("enroll, adpr", "enroll scratch.gallery set.csv --vectors set.npy --model adpr.model"),
        ("embed, adpr", "embed adpr.model set.csv --vectors set.npy -o out.npy"),
        ("embed, auto", "embed auto.model set.csv --vectors set.npy -o out.npy"),
        ("identify 15 probes, adpr", "identify all.gallery few.csv --vectors few.npy"),
        ("gallery list", "gallery list all.gallery"),
        ("gallery check", "gallery check all.gallery"),
        ("evaluate, adpr", "evaluate set.csv --vectors set.npy --method adpr"),
    ];
    write_set(scratch, ROWS_PER_IDENTITY, false)?;
    ["csv", "npy"].iter().try_for_each(|kind| {
        std::fs::rename(scratch.path(&format!("set.{kind}")), scratch.path(&format!("few.{kind}")))
    })?;
    table("Command", &LINES.map(|(name, _)| name.into()), [1005, 10_005, 100_005], |rows| {
        write_set(scratch, rows, false)?;
        scratch.prepare("train set.csv --vectors set.npy --method adpr -o adpr.model")?;
        scratch.prepare("enroll all.gallery set.csv --vectors set.npy --model adpr.model")?;
        let measure = |&(name, line): &(&str, &str)| {
            name.starts_with("evaluate").then(|| write_set(scratch, rows, true)).transpose()?;
            scratch.command(line)
        };
        let measured = LINES.iter().map(measure).collect();
        std::fs::remove_file(scratch.path("all.gallery"))?;
        measured
    })
}

pub fn upkeep(scratch: &Scratch) -> Result<TextTable> {
    table("Command", &["cluster", "gallery audit", "learn"].map(String::from), [1005, 10_005, 100_005], |rows| {
        write_set(scratch, rows, false)?;
        scratch.prepare("enroll all.gallery set.csv --vectors set.npy")?;
        let cluster = scratch.command("cluster set.csv --vectors set.npy")?;
        let audit = scratch.command("gallery audit all.gallery")?;
        let learn = scratch.command_once("learn all.gallery")?;
        std::fs::remove_file(scratch.path("all.gallery"))?;
        Ok(vec![cluster, audit, learn])
    })
}
