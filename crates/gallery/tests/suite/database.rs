//! A gallery in PostgreSQL: on one server, behind a pooler, and over shards.

use std::ops::ControlFlow;
use std::path::Path;

use crosspose_gallery::*;
use crosspose_search::{Euclidean, Rows};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::actor::Actor;
use crate::contract::{self, create_at};
use crate::servers::Server;
use crate::support::*;

fn named(url: &str, gallery: &str) -> String {
    format!("{url}?gallery={gallery}")
}

/// A gallery whose two shards are on the server `shards`.
fn create_sharded(url: &str, schema: &Schema, shards: &Server) -> Gallery {
    create_at(url, schema, &[Path::new(&shards.url()); 2])
}

/// Enrols identities whose templates lie close together, and far from those of any other.
fn add_clusters(gallery: &Gallery, identities: usize, each: usize) -> Vec<Sample<'static>> {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut writer = gallery.write(SILENT).unwrap();
    let mut samples = Vec::new();
    for identity in 0..identities {
        let centre: Vec<f32> = (0..writer.schema().width).map(|_| random.random()).collect();
        samples.extend((0..each).map(|_| Sample {
            identity: identity.to_string().into(),
            template: centre.iter().map(|value| value + 0.1 * random.random::<f32>()).collect(),
            ..Sample::default()
        }));
    }
    writer.add(&samples).unwrap();
    writer.commit().unwrap();
    samples
}

fn search(gallery: &Gallery, probe: &[f32], k: usize, approximate: bool) -> Result<Vec<(String, f32)>> {
    let query = Query { approximate, ..Query::new(&Euclidean, Rows::new(probe, probe.len()), k) };
    Ok(gallery.snapshot()?.search(&query)?.remove(0))
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn a_server_and_shards_keep_the_contract() {
    let server = Server::start();
    let url = server.url();
    contract::run(6, 6, |number, schema| create_at(named(&url, &format!("one{number}")), schema, &[]));
    contract::run(4, 6, |number, schema| create_sharded(&named(&url, &format!("two{number}")), schema, &server));
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn galleries_behind_a_pooler_stay_apart() {
    let server = Server::start();
    let pooler = server.start_pooler();
    let names = ["left", "middle", "right"];
    let galleries = names.map(|name| create(named(&pooler.url, name)));
    std::thread::scope(|scope| {
        for (name, gallery) in names.iter().zip(&galleries) {
            scope.spawn(move || {
                for count in 1..8 {
                    add(gallery, name, count).unwrap();
                    assert_eq!(census(gallery), census_of(&[(name, count)]));
                }
                assert_eq!(gallery.remove(&[name]).unwrap(), 7);
            });
        }
    });
    assert_problem!(Gallery::open(pooler.url.as_ref()), Problem::Missing);
    assert_eq!(server.sql("SELECT count(*) FROM crosspose_left.templates"), "0");
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn an_open_gallery_survives_forks_and_a_restart() {
    let server = Server::start();
    let gallery = create(server.url());
    crate::processes::assert_survives_forks(&gallery);
    let before = census(&gallery);
    let mut writer = gallery.write(SILENT).unwrap();
    writer.add(&samples("lost", 2, WIDTH)).unwrap();
    assert_eq!(census(&gallery), before);
    server.stop();
    assert_problem!(writer.commit(), Problem::Connection(_));
    server.resume();
    assert_eq!(census(&gallery), before);
    server.stop();
    assert_problem!(gallery.snapshot(), Problem::Connection(_));
    server.resume();
    add(&gallery, "later", 1).unwrap();
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn a_copy_is_whole_or_absent_and_damage_is_an_error() {
    let server = Server::start();
    let url = server.url();
    let (_folder, _, source) = new_file();
    add(&source, "ada", 5).unwrap();
    let source = source.snapshot().unwrap();
    assert_problem!(source.copy_to(url.as_ref(), &|_| ControlFlow::Break(())), Problem::Cancelled);
    assert_problem!(Gallery::open(url.as_ref()), Problem::Missing);
    let other_metric = Schema { euclidean: false, ..schema(3) };
    assert_problem!(Gallery::create(url.as_ref(), &other_metric, &[], &[]), Problem::Unsupported(_));

    for damage in [
        "UPDATE crosspose.templates SET template = template + template",
        "DELETE FROM crosspose.templates WHERE digest = (SELECT min(digest) FROM crosspose.templates)",
        "DELETE FROM crosspose.samples WHERE id = 2",
        "UPDATE crosspose.samples SET identity = 'bo'",
        "UPDATE crosspose.samples SET features = ''",
        "UPDATE crosspose.decision SET bytes = ''",
    ] {
        source.copy_to(url.as_ref(), SILENT).unwrap();
        assert_problem!(source.copy_to(url.as_ref(), SILENT), Problem::Exists);
        assert!(all_samples(&open(&url).snapshot().unwrap()).unwrap() == all_samples(&source).unwrap());
        server.sql(damage);
        assert_problem!(
            Gallery::open(url.as_ref()).and_then(|gallery| gallery.snapshot()?.check()),
            Problem::Damaged(_)
        );
        server.sql("UPDATE crosspose.model SET version = 3");
        assert_problem!(Gallery::open(url.as_ref()), Problem::NewerVersion(3));
        server.sql("DROP SCHEMA crosspose CASCADE");
    }
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn an_approximate_search_finds_as_many_identities_as_it_is_asked_for() {
    let server = Server::start();
    let gallery = create_at(server.url(), &schema(8), &[]);
    let samples = add_clusters(&gallery, 30, 400);
    let probe = &samples[0].template;
    assert_problem!(search(&gallery, probe, 5, true), Problem::NoIndex);
    gallery.build_index().unwrap();
    for probe in samples.iter().step_by(2500) {
        let found = search(&gallery, &probe.template, 5, true).unwrap();
        assert!(found.len() == 5 && found[0].0 == probe.identity, "{found:?}");
    }
    assert_eq!(search(&gallery, probe, 2000, true).unwrap().len(), 30);

    // The index takes no template of another width, and a connection reports its scans when it ends.
    Actor::at(server.url()).order("reencode 9");
    assert_problem!(search(&gallery, &[0.0; 9], 5, true), Problem::NoIndex);
    server.stop();
    server.resume();
    assert_ne!(server.sql("SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'approximate_8'"), "0");
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn a_role_needs_only_its_schema_and_is_told_what_it_could_not_erase() {
    let server = Server::start();
    ["tenant", "service"].iter().for_each(|role| server.add_role(role));
    server.sql("CREATE SCHEMA crosspose AUTHORIZATION tenant");
    let url = server.url_as("tenant");
    let refused = Gallery::create(url.as_ref(), &schema(WIDTH), &[], &[]);
    assert_problem!(refused, Problem::Unsupported(reason) if reason.contains("CREATE EXTENSION vector"));
    server.sql("CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO PUBLIC");
    server.sql("CREATE EXTENSION vector SCHEMA extensions; CREATE EXTENSION pageinspect");
    let tenant = create(&url);
    server.sql("GRANT USAGE ON SCHEMA crosspose TO service");
    server.sql("GRANT SELECT, INSERT, DELETE ON ALL TABLES IN SCHEMA crosspose TO service");
    let service = open(server.url_as("service"));
    ["ada", "bo", "cy"].iter().for_each(|name| _ = add(&service, name, 1).unwrap());
    // The rows that are in the pages, whether anybody can see them or not.
    let stored_rows = || {
        ["samples", "templates"].map(|table| {
            server.sql(&format!("SELECT count(t_data) FROM heap_page_items(get_raw_page('crosspose.{table}', 0))"))
        })
    };
    assert_problem!(service.remove(&["ada"]), Problem::NotErased(reason) if reason.contains("owner"));
    assert_eq!(tenant.remove(&["ada"]).unwrap(), 0);
    assert_eq!(stored_rows(), ["2", "2"]);

    let search = service.snapshot().unwrap();
    assert_problem!(remove_impatiently(&tenant, "bo"), Problem::NotErased(_));
    assert_eq!(search_all(&search).unwrap().len(), 2);
    drop(search);
    assert_eq!(tenant.remove(&["bo"]).unwrap(), 0);
    assert_eq!(stored_rows(), ["1", "1"]);

    server.sql("CREATE UNIQUE INDEX ON crosspose.samples (identity)");
    assert_problem!(add(&service, "cy", 2), Problem::Store(reason) if reason.contains("(identity)=(cy) already exists"));
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn shards_change_as_one_and_never_give_half_an_answer() {
    let (coordinator, shards) = (Server::start(), Server::start());
    let gallery = create_sharded(&coordinator.url(), &schema(8), &shards);
    let samples = add_clusters(&gallery, 20, 2);
    let before = census(&gallery);
    let rows =
        |shard| shards.sql(&format!("SELECT count(*) FROM crosspose_shard{shard}.templates")).parse::<u32>().unwrap();
    assert!(rows(0) > 0 && rows(1) > 0 && rows(0) + rows(1) == 40);
    assert_problem!(gallery.build_index(), Problem::Unsupported(_));

    // Each shard in turn refuses its commit, so once the other has committed already.
    shards.sql("CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused'; END $$");
    let mut process = Actor::at(coordinator.url());
    for shard in 0..2 {
        let table = format!("crosspose_shard{shard}.templates");
        shards.sql(&format!(
            "CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON {table} INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse()"
        ));
        assert!(process.ask("reencode 9").unwrap_err().contains("refused"));
        shards.sql(&format!("DROP TRIGGER refuse ON {table}"));
        assert_eq!(census(&gallery), before);
    }
    assert!(rows(0) + rows(1) > 40);
    gallery.remove(&["0"]).unwrap();
    assert_eq!(rows(0) + rows(1), 38);

    shards.stop();
    assert_problem!(search(&gallery, &samples[2].template, 1, false), Problem::Connection(_));
    assert_problem!(add(&gallery, "late", 1), Problem::Connection(_));
    shards.resume();
    assert_eq!(census(&gallery).len(), 19);

    // A shard's table belongs to one gallery.
    let taken = Gallery::create(shards.url().as_ref(), &schema(8), &[], &[shards.url().as_ref()]);
    assert_problem!(taken, Problem::Store(reason) if reason.contains("another gallery"));
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn each_shard_sorts_and_sends_rows_in_proportion_to_the_identities_asked_for() {
    let server = Server::start();
    let gallery = create_sharded(&server.url(), &schema(8), &server);
    let samples = add_clusters(&gallery, 2000, 2);
    // Every new connection logs the EXPLAIN ANALYZE of each statement, those from the coordinator too.
    server.sql(
        "ALTER ROLE owner SET session_preload_libraries = auto_explain; ALTER ROLE owner SET auto_explain.log_analyze = on;
         ALTER ROLE owner SET auto_explain.log_min_duration = 0",
    );
    for preparation in ["SELECT", "ANALYZE; ANALYZE crosspose.templates"] {
        server.sql(preparation);
        let gallery = open(server.url());
        let start = server.log().len();
        assert_eq!(search(&gallery, &samples[0].template, 5, false).unwrap().len(), 5);
        let plans = server.log().split_off(start);
        let count = |parts: &[&str]| plans.lines().filter(|line| parts.iter().all(|part| line.contains(part))).count();
        assert_eq!(count(&["Sort Method: top-N heapsort"]), 2, "{plans}");
        assert_eq!(count(&["Async Foreign Scan on shard", "rows=20.00 loops=1"]), 2, "{plans}");
        assert_eq!(count(&["Foreign Scan"]), 2, "{plans}");
    }
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn the_coordinator_checks_a_shard_by_its_root_certificate() {
    let server = Server::start();
    server.certify("ca", "authority", "");
    server.certify("other", "other", "");
    server.certify_by_ca("named", "shard", "-addext subjectAltName=IP:127.0.0.1");
    server.use_certificate("named");
    let url = server.url();
    let shard = |root: &str| format!("{url}?sslmode=verify-full&sslrootcert={}", server.path(root));
    let create = |roots: [&str; 2]| {
        Gallery::create(url.as_ref(), &schema(WIDTH), &[], &roots.map(shard).each_ref().map(Path::new))
    };
    assert_problem!(create(["ca.crt", "other.crt"]), Problem::Store(reason) if !reason.contains("s3cr"));
    std::fs::copy(server.path("ca.crt"), server.path("root.crt")).unwrap();
    add(&create(["root.crt"; 2]).unwrap(), "ada", 1).unwrap();

    std::fs::copy(server.path("other.crt"), server.path("root.crt")).unwrap();
    let found = search_all(&open(&url).snapshot().unwrap());
    assert_problem!(found, Problem::Connection(reason) if reason.contains("certificate verify failed"));
}

/// Makes the tables of release 0.1.0 in a schema, and fills them from the file of format 1.
fn create_format1(server: &Server, schema: &str, shards: usize) {
    let columns = "key bigint NOT NULL, digest bigint NOT NULL, seal bigint NOT NULL, identity text NOT NULL,
                   source text NOT NULL, template vector NOT NULL";
    let table = format!("templates ({columns}, PRIMARY KEY (key, digest))");
    let mut sql = format!(
        "CREATE EXTENSION IF NOT EXISTS vector; CREATE EXTENSION IF NOT EXISTS postgres_fdw;
         CREATE SCHEMA {schema}; SET search_path = {schema}, public;
         CREATE TABLE model (version integer NOT NULL, width integer NOT NULL, checksum bigint NOT NULL, bytes bytea NOT NULL);"
    );
    sql += &match shards {
        0 => format!(
            "CREATE TABLE {table}; CREATE INDEX approximate ON templates USING hnsw ((template::vector(4)) vector_l2_ops);"
        ),
        _ => format!("CREATE TABLE templates ({columns}) PARTITION BY HASH (key);"),
    };
    for shard in 0..shards {
        let name = format!("{schema}_shard{shard}");
        server.sql(&format!("CREATE SCHEMA {name}; CREATE TABLE {name}.{table}"));
        sql += &format!(
            "CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '{}', dbname 'postgres',
                 extensions 'vector', use_remote_estimate 'true', batch_size '200');
             CREATE USER MAPPING FOR CURRENT_USER SERVER {name} OPTIONS (user 'owner', password $${}$$);
             CREATE FOREIGN TABLE shard{shard} PARTITION OF templates FOR VALUES WITH (MODULUS {shards}, REMAINDER {shard})
             SERVER {name} OPTIONS (schema_name '{name}', table_name 'templates');",
            server.port,
            crate::servers::PASSWORD
        );
    }
    let (_folder, file) = crate::format1::fixture();
    let gallery = open(file);
    let snapshot = gallery.snapshot().unwrap();
    let model: String = snapshot.schema().model.iter().map(|byte| format!("{byte:02x}")).collect();
    sql += &format!("INSERT INTO model VALUES (1, 4, {}, '\\x{model}');", snapshot.schema().fingerprint.cast_signed());
    for Sample { identity, source, template, .. } in all_samples(&snapshot).unwrap() {
        let key = xxh3_64(identity.as_bytes());
        let digest = xxh3_64(&template.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
        let seal = xxh3_64_with_seed(source.as_bytes(), key.wrapping_add(digest));
        let [key, digest, seal] = [key, digest, seal].map(u64::cast_signed);
        sql += &format!(
            "INSERT INTO templates VALUES ({key}, {digest}, {seal}, '{identity}', '{source}', '{template:?}');"
        );
    }
    server.sql(&sql);
}

#[test]
#[cfg_attr(not(servers), ignore = "set CROSSPOSE_POSTGRES to a folder of PostgreSQL's programs, with pgvector")]
fn format1_is_read_unwritten_and_migrated_by_the_first_change() {
    let server = Server::start();
    let url = server.url();
    create_format1(&server, "crosspose", 0);
    create_format1(&server, "crosspose_sharded", 2);
    server.add_role("reader");
    server.sql("GRANT USAGE ON SCHEMA crosspose TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA crosspose TO reader");
    let reader = open(server.url_as("reader"));
    let probe = [2.25, 2.0, -2.0, 0.5];
    assert_eq!(search(&reader, &probe, 1, true).unwrap(), [("person2".into(), 0.0)]);

    // A change by the earlier release is seen.
    let sharded = open(named(&url, "sharded"));
    server.sql("CREATE TABLE kept AS SELECT * FROM crosspose_sharded.templates WHERE identity = 'person2'");
    server.sql("DELETE FROM crosspose_sharded.templates WHERE identity = 'person2'");
    assert_eq!(census(&sharded).len(), 6);
    server.sql("INSERT INTO crosspose_sharded.templates SELECT * FROM kept");

    // A shard has committed its part of a first change, and the coordinator has not.
    let digest = xxh3_64([24.0f32, 1.0, -24.0, 0.0].map(f32::to_le_bytes).as_flattened()).cast_signed();
    server.sql(&format!("INSERT INTO crosspose_sharded.templates VALUES (1, {digest}, 0, 'x', '', '[24,1,-24,0]')"));

    for location in [&url, &named(&url, "sharded")] {
        crate::format1::assert_migrates(location.as_ref());
    }
    assert_eq!(search(&reader, &probe, 1, true).unwrap(), [("person2".into(), 0.0)]);
    for schema in ["crosspose", "crosspose_sharded"] {
        assert_eq!(server.sql(&format!("SELECT version FROM {schema}.model")), "2");
        let refusal = server.try_sql(&format!("INSERT INTO {schema}.templates SELECT * FROM kept")).unwrap_err();
        assert!(refusal.contains("upgrade crosspose"), "{refusal}");
    }
    Actor::at(&url).order("reencode 6");
    assert_eq!(census(&reader), census(&sharded));
}
