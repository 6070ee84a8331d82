//! A file among processes: forks, other users, a full disk, and kills.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use crosspose_gallery::*;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::actor::{Actor, parse_census};
use crate::support::*;

fn set_mode(path: impl AsRef<Path>, mode: u32) {
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

/// A forked child uses its parent's handle, and cannot touch its parent's change.
pub fn assert_survives_forks(gallery: &Gallery) {
    let mut parent = Actor::at(gallery.location());
    parent.order("add parent 40");
    parent.order("search");
    parent.order("fork add child 40");
    parent.order("begin pending");
    assert_eq!(parse_census(&parent.order("fork search")), census_of(&[("parent", 40), ("child", 40)]));
    assert!(parent.ask("fork commit").unwrap_err().contains("forked"));
    parent.order("fork abandon");
    parent.order("commit");
    assert_eq!(census(gallery), census_of(&[("parent", 40), ("child", 40), ("pending", 100)]));
}

#[test]
fn a_forked_child_shares_the_gallery_with_its_parent() {
    let (_folder, _, gallery) = new_file();
    assert_survives_forks(&gallery);
}

#[test]
fn a_child_that_outlives_its_parent_loses_nothing_and_keeps_none_of_its_locks() {
    let (_folder, file, gallery) = new_file();
    let mut process = Actor::at(&file);
    for order in ["add first 5", "hold", "begin lost", "daemonise", &format!("open {}", file.display())] {
        process.order(order);
    }
    add(&gallery, "command", 5).unwrap();
    gallery.remove(&["first"]).unwrap();
    process.order("add child 5");
    process.order("abandon");
    assert_eq!(census(&gallery), census_of(&[("command", 5), ("child", 5)]));
}

#[test]
fn a_reader_needs_no_right_to_write_and_leaves_nothing() {
    let (folder, file, gallery) = new_file();
    add(&gallery, "ada", 5).unwrap();
    let backups = tempfile::tempdir().unwrap();
    set_mode(&backups, 0o777);
    // A folder that is read-only, and then one that is shared.
    for folder_mode in [0o555, 0o777] {
        set_mode(&file, 0o444);
        set_mode(&folder, folder_mode);
        let mut reader = Actor::with_environment(&[]);
        let backup = backups.path().join(folder_mode.to_string());
        for order in ["unprivileged", &format!("open {}", file.display()), &format!("copy {}", backup.display())] {
            reader.order(order);
        }
        assert!(reader.ask("add bo 1").unwrap_err().contains("cannot be written to"));
        assert_eq!(census(&open(backup)), census(&gallery));

        reader.order("hold");
        set_mode(&file, 0o644);
        add(&gallery, &format!("owner{folder_mode}"), 1).unwrap();
        assert_eq!(parse_census(&reader.order("search")), census(&gallery));
        assert_eq!(files_in(&folder), ["g"]);
    }
}

#[test]
fn a_full_disk_stops_no_search_and_loses_nothing() {
    let (folder, file, gallery) = new_file();
    add(&gallery, "ada", 50).unwrap();
    add(&gallery, "bo", 50).unwrap();
    let mut process = Actor::at(&file);
    for order in ["copy", "add cy 50", "remove ada", "reencode 400"] {
        let order = order.replace("copy", &format!("copy {}", folder.path().join("backup").display()));
        let before = (std::fs::read(&file).unwrap(), files_in(&folder));
        let mut limit = 0;
        loop {
            process.order(&format!("limit {limit}"));
            assert_eq!(parse_census(&process.order("search")), census(&gallery));
            let Err(message) = process.ask(&order) else { break };
            assert!(message.contains("too large"), "{order}: {message}");
            assert!((std::fs::read(&file).unwrap(), files_in(&folder)) == before, "{order} within {limit}");
            limit += 30_000;
        }
        assert!(limit > 0);
    }
    assert_eq!(census(&gallery), census_of(&[("bo", 50), ("cy", 50)]));
    assert_eq!(census(&open(folder.path().join("backup"))), census_of(&[("ada", 50), ("bo", 50)]));
}

/// Kills processes at moments that are spread over how long an order takes here.
struct Killer {
    span: Duration,
    round: u32,
}

impl Killer {
    /// Says whether the order was acknowledged.
    fn run(&mut self, file: &Path, order: &str) -> bool {
        self.round += 1;
        let mut process = Actor::at(file);
        process.send(order);
        std::thread::sleep(self.span.mul_f64((f64::from(self.round) * 0.618_034).fract()));
        process.kill();
        let is_acknowledged = process.receive().map(|reply| reply.expect(order)).is_some();
        self.span = self.span.mul_f64(if is_acknowledged { 0.7 } else { 1.15 });
        is_acknowledged
    }
}

#[test]
fn a_killed_process_has_done_all_or_nothing_and_an_acknowledged_one_all() {
    let (folder, file, gallery) = new_file();
    let start = Instant::now();
    add(&gallery, "first", 60).unwrap();
    let mut killers = [(); 5].map(|()| Killer { span: start.elapsed(), round: 0 });
    let state_of = |gallery: &Gallery| (census(gallery), gallery.snapshot().unwrap().schema().width);
    let mut killed = 0;
    for round in 0..60 {
        let [adding, removing, encoding, copying, migrating] = &mut killers;
        let mut attempt = |killer: &mut Killer, file: &Path, order: &str, change: &dyn Fn(&mut (Census, usize))| {
            let before = state_of(&open(file));
            let mut after = before.clone();
            change(&mut after);
            let is_acknowledged = killer.run(file, order);
            let found = state_of(&open(file));
            assert!(found == after || (found == before && !is_acknowledged), "{order}: {found:?}");
            killed += usize::from(!is_acknowledged);
        };
        let name = format!("person{round}.");
        attempt(adding, &file, &format!("add {name} 60"), &|state| _ = state.0.insert(name.clone(), 60));
        attempt(encoding, &file, &format!("reencode {}", 400 + round), &|state| state.1 = 400 + round);
        add(&gallery, &name, 60).unwrap();
        attempt(removing, &file, &format!("remove {name}"), &|state| _ = state.0.remove(&name));
        // Repeating the removal finishes it, unless it has finished.
        if let error @ Err(_) = gallery.remove(&[&name]) {
            assert_problem!(error, Problem::UnknownIdentity(_));
        }
        assert!(!has_trace_of(&name, &file));

        let (old_folder, old) = crate::format1::fixture();
        attempt(migrating, &old, "add new 60", &|state| _ = state.0.insert("new".into(), 60));
        add(&open(&old), "next", 1).unwrap();
        assert_eq!(files_in(&old_folder), ["g"]);

        let backup = folder.path().join(format!("backup{round}"));
        if copying.run(&file, &format!("copy {}", backup.display())) || backup.exists() {
            assert_eq!(state_of(&open(backup)), state_of(&gallery));
        }
    }
    assert!((60..230).contains(&killed), "{killed} of 240 were killed");
}

/// Fails unless `found` is one of `bases`, but for the identities that were being changed, and every identity is whole.
fn assert_explained(found: &Census, bases: &[&Census], changing: &[String]) {
    let unchanged =
        |census: &Census| -> Vec<_> { census.keys().filter(|name| !changing.contains(name)).cloned().collect() };
    assert!(bases.iter().any(|base| unchanged(base) == unchanged(found)), "{found:?} is none of {bases:?}");
    assert!(found.values().all(|&count| count == 6), "{found:?}");
}

/// In each round three processes act at once, while one may be killed or an earlier copy renamed over the gallery.
#[test]
fn a_soak_loses_no_acknowledged_row_and_returns_no_removed_one() {
    let (folder, file, gallery) = new_file();
    let mut random = ChaCha8Rng::seed_from_u64(14);
    let mut processes = [(); 3].map(|()| Actor::at(&file));
    let mut backups = Vec::new();
    let mut held = Census::new();
    for round in 0..667 {
        let mut removable: Vec<String> = held.keys().cloned().collect();
        removable.shuffle(&mut random);
        let orders = [0, 1, 2].map(|process| match *["add", "remove", "search", "copy"].choose(&mut random).unwrap() {
            "remove" if removable.len() > 5 => ("remove", removable.pop().unwrap()),
            "add" => ("add", format!("{round}-{process}")),
            "copy" if backups.len() < 2 => ("copy", format!("{}/{round}-{process}", folder.path().display())),
            _ => ("search", String::new()),
        });
        for (process, (verb, object)) in processes.iter_mut().zip(&orders) {
            let fork = if random.random_ratio(1, 5) { "fork " } else { "" };
            process.send(format!("{fork}{verb} {object} {}", if *verb == "add" { "6" } else { "" }).trim_end());
        }
        std::thread::sleep(Duration::from_micros(random.random_range(0..2000)));
        let victim = random.random_ratio(1, 4).then(|| random.random_range(0..3));
        victim.into_iter().for_each(|victim| processes[victim].kill());
        let restored: Option<(String, Census)> = random.random_ratio(1, 10).then(|| backups.pop()).flatten();
        restored.iter().for_each(|(backup, _)| std::fs::rename(backup, &file).unwrap());

        let replies = processes.each_mut().map(Actor::receive);
        let found = census(&gallery);
        let changing = orders.each_ref().map(|(_, object)| object.clone());
        let bases: Vec<&Census> = restored.iter().map(|(_, contents)| contents).chain([&held]).collect();
        assert_explained(&found, &bases[..1], &changing);
        for (process, ((verb, object), reply)) in orders.into_iter().zip(replies).enumerate() {
            match (verb, reply) {
                (_, None) => assert_eq!(victim, Some(process)),
                (_, Some(Err(message))) => {
                    let is_due = ["took this gallery's place", "no identity"].iter().any(|text| message.contains(text));
                    assert!(restored.is_some() && is_due, "{message}");
                }
                ("search", Some(Ok(reply))) => assert_explained(&parse_census(&reply), &bases, &changing),
                ("copy", Some(Ok(_))) => {
                    let contents = census(&open(&object));
                    assert_explained(&contents, &bases, &changing);
                    backups.push((object, contents));
                }
                // A change that was acknowledged just before the renaming went with the file that it was made in.
                (_, Some(Ok(_))) => assert!(restored.is_some() || found.contains_key(&object) == (verb == "add")),
            }
        }
        victim.into_iter().for_each(|victim| processes[victim] = Actor::at(&file));
        held = found;
    }
}
