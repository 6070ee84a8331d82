//! One contract for a file, a server, and a coordinator with two shards.

use crosspose::dataset::{ReadOptions, VectorFile};
use crosspose::gallery::without_passwords;
use serde_json::Value;

use crate::Desk;
use crate::servers::{PASSWORD, Server};

const AWKWARD_NAME: &str = "=1+1');--%I\"한";

fn desk() -> Desk {
    let desk = Desk::new();
    for method in ["nearest", "kissme", "aam"] {
        desk.run(&format!("train {} --method {method} -o {method}", desk.vectors("training", 900..960)));
    }
    desk
}

/// Puts a gallery through its life, and returns every answer that it gave.
fn contract(desk: &Desk, gallery: &str) -> Vec<Vec<Value>> {
    let run = |line: String| desk.run(&line).replace(&without_passwords(gallery), "G");
    let (first, second, probes) =
        (desk.vectors("first", 0..400), desk.vectors("second", 350..600), desk.vectors("probes", 590..650));
    let identify = |top: usize| desk.json(&format!("identify {gallery} {probes} --top {top}"));
    assert_eq!(run(format!("enroll {gallery} {first} --model nearest")), "enrolled 400 samples in G\n");
    assert_eq!(run(format!("enroll {gallery} {second}")), "enrolled 200 samples in G; 50 were there already\n");
    let mut answers = vec![identify(1), identify(7), identify(1000)];
    assert!(
        answers[0][0]["matches"][0]["distance"] == 0.0 && answers[2][0]["matches"].as_array().unwrap().len() == 200
    );

    // One identity with many templates must not crowd the others out of the list.
    run(format!("enroll {gallery} {probes} --identity {AWKWARD_NAME}"));
    answers.extend([identify(3), desk.json(&format!("gallery list {gallery}"))]);
    desk.fails(&format!("enroll {gallery} {first} --model kissme"), &["another model"]);
    desk.fails(&format!("gallery remove {gallery} id1 nobody"), &["\"nobody\""]);
    assert_eq!(run(format!("gallery remove {gallery} id1 id196")), "removed 6 templates from G\n");

    let writers = [700..730, 720..760]
        .map(|rows| desk.command(&format!("enroll {gallery} {}", desk.vectors(&rows.start.to_string(), rows))));
    let writers = writers.map(|mut writer| writer.stdout(std::process::Stdio::null()).spawn().unwrap());
    identify(1);
    assert!(writers.map(|mut writer| writer.wait().unwrap().success()) == [true; 2]);
    assert_eq!(run(format!("gallery check {gallery}")), "ok: 714 templates of 220 identities\n");
    answers.push(identify(5));

    let copy = tempfile::tempdir_in(desk.path("")).unwrap().keep().file_name().unwrap().to_string_lossy().into_owned();
    run(format!("gallery copy {gallery} {copy}/g"));
    assert_eq!(desk.json(&format!("identify {copy}/g {probes} --top 5")), answers[5]);
    assert_eq!(run(format!("gallery copy {copy}/g {gallery}")), "copied 0 samples in G; 714 were there already\n");
    run(format!("gallery export {gallery} -o {copy}/all.npy"));
    let exported =
        VectorFile::read(&desk.path(&format!("{copy}/all.npy")), 714, &ReadOptions::default()).unwrap().values;
    let labels = desk.text(&format!("{copy}/all.csv"));
    let (row, enrolled) = (labels.lines().position(|line| line == "id0,row 2").unwrap() - 1, desk.read("first.npy"));
    assert!(
        enrolled[enrolled.len() - 400 * 48..][..48]
            == exported[row * 12..][..12].iter().flat_map(|v| v.to_le_bytes()).collect::<Vec<_>>()
    );
    assert!(labels.contains("\"'=1+1") && !labels.contains("\"=1+1"));
    answers
}

#[test]
fn a_file_keeps_the_contract() {
    let desk = desk();
    contract(&desk, "g");
    desk.fails("gallery index g", &["needs PostgreSQL"]);
    desk.fails("gallery create g --model nearest", &["already"]);
}

#[test]
#[cfg_attr(not(postgres), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn a_server_keeps_the_contract_with_the_same_answers() {
    let (desk, server) = (desk(), Server::start());
    let (url, probes) = (server.url(), desk.vectors("probes", 590..650));
    assert!(contract(&desk, &url) == contract(&desk, "g"));

    let (exact, approximate) = (format!("identify {url} {probes}"), format!("identify {url} {probes} --approximate"));
    desk.fails(&approximate, &["no index"]);
    let recall: f64 = desk
        .run(&format!("gallery index {url}"))
        .rsplit(' ')
        .next()
        .unwrap()
        .trim_end_matches(['%', '\n'])
        .parse()
        .unwrap();
    let scans = || server.sql("SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname LIKE 'approximate%'");
    assert!(recall > 90.0 && desk.json(&exact) == desk.json(&format!("identify g {probes}")));
    assert!(desk.json(&approximate).iter().all(|answer| answer["matches"][0]["distance"] == 0.0) && scans() != "0");

    desk.fails(&format!("enroll {url}?gallery=other {probes} --model aam"), &["not a Euclidean distance"]);
    desk.fails(&format!("gallery list {url}?gallery=other"), &["no gallery here"]);
    desk.fails(&format!("gallery list {url}?gallery=a;b"), &["a gallery's name"]);
    server.sql("UPDATE crosspose.templates SET template = template + template WHERE identity = 'id0'");
    desk.fails(&format!("gallery check {url}"), &["damaged"]);
}

#[test]
#[cfg_attr(not(postgres), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn tls_and_the_usual_settings_work_and_no_password_is_printed() {
    let (desk, server) = (desk(), Server::start());
    desk.run(&format!("enroll {} {} --model kissme", server.url(), desk.vectors("few", 0..9)));
    let check = |settings: &[(&str, &str)]| {
        let mut command = desk.command("gallery check postgres://");
        command.envs([
            ("PGHOST", "localhost"),
            ("PGUSER", "owner"),
            ("PGDATABASE", "postgres"),
            ("PGPASSWORD", PASSWORD),
        ]);
        let output = command.env("PGPORT", server.port.to_string()).envs(settings.iter().copied()).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let certificate = server.certificate();
    assert_eq!(
        check(&[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", certificate.to_str().unwrap())]),
        "ok: 9 templates of 3 identities\n"
    );
    for (settings, expected) in [
        (("PGSSLMODE", "verify-full"), "certificate"),
        (("PGSSLMODE", "verify"), "PGSSLMODE must be"),
        (("PGPASSWORD", "no"), "password authentication failed"),
    ] {
        assert!(check(&[settings]).contains(expected), "{}", check(&[settings]));
    }

    let url = server.url();
    let mut printed = vec![desk.output(&format!("enroll {url} few.csv --vectors few.npy"))];
    server.stop();
    printed.extend(
        [url.clone(), url.replace("/postgres", "x/postgres"), url.replace("%40", "/")]
            .map(|url| desk.output(&format!("gallery list {url}"))),
    );
    printed.push(desk.output(&format!("inspect {url}")));
    assert!(printed[0].0 && printed[1].2.contains("connection to the database failed"), "{printed:?}");
    assert!(!format!("{printed:?}").contains("s3cr"), "{printed:?}");
}

#[test]
#[cfg_attr(not(postgres), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn shards_keep_the_contract_order_their_own_rows_and_never_give_half_an_answer() {
    let (desk, [coordinator, left, right]) = (desk(), [(); 3].map(|()| Server::start()));
    let (url, probes) = (coordinator.url(), desk.vectors("probes", 590..650));
    desk.run(&format!("gallery create {url} --model nearest --shard {} --shard {}", left.url(), right.url()));
    assert!(contract(&desk, &url) == contract(&desk, "g"));
    let count = |shard: &Server, number: usize| {
        shard.sql(&format!("SELECT count(*) FROM crosspose_shard{number}.templates")).parse::<usize>().unwrap()
    };
    assert!(count(&left, 0) > 200 && count(&left, 0) + count(&right, 1) == 714 && count(&right, 1) > 200);
    desk.fails(&format!("gallery index {url}"), &["sharded"]);

    // What the shards were asked, by their own account.
    left.sql("ALTER SYSTEM SET log_statement = 'all'");
    left.sql("SELECT pg_reload_conf()");
    desk.json(&format!("identify {url} {probes}"));
    assert!(left.log().lines().any(|line| line.contains("ORDER BY") && line.contains("<->")));

    right.stop();
    desk.fails(&format!("identify {url} {probes}"), &["connection", "crosspose_shard1"]);
    desk.fails(&format!("enroll {url} {}", desk.vectors("late", 800..860)), &["crosspose_shard1"]);
    right.resume();
    assert_eq!(desk.run(&format!("gallery check {url}")), "ok: 714 templates of 220 identities\n");
}

#[test]
#[cfg_attr(not(postgres), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn a_server_learns_as_a_file_does() {
    let (desk, server) = (Desk::with_photos(), Server::start());
    desk.run("extract photos --features color --image-size 8 -o all.npy");
    let learned = [server.url(), "g".into()].map(|gallery| {
        desk.run(&format!("enroll {gallery} photos --vectors all.npy"));
        assert_eq!(desk.json(&format!("learn {gallery}"))[0]["outcome"], "learned");
        desk.run(&format!("gallery check {gallery}"));
        desk.json(&format!("identify {gallery} photos --vectors all.npy"))
    });
    assert!(learned[0] == learned[1]);
}

#[test]
fn exported_names_come_back_as_they_were() {
    let desk = Desk::new();
    desk.write("odd.csv", "identity\n-1\ntwo\n=x\n't Hooft\n");
    desk.write("odd.txt", "1 0\n0 1\n1 1\n2 1\n");
    desk.run("enroll g odd.csv --vectors odd.txt");
    assert!(desk.command("gallery rename g two").arg("two\nlines").output().unwrap().status.success());
    desk.run("gallery export g -o out.npy");
    desk.run("enroll again out.csv --vectors out.npy");
    assert_eq!(desk.run("gallery list again"), "'t Hooft\t1\n-1\t1\n=x\t1\ntwo\\nlines\t1\n");
}
