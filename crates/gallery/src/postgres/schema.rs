//! Creating a gallery's tables, on one server or over shards.

use std::path::Path;

use percent_encoding::percent_decode_str;
use sqlx::{ConnectOptions, query, query_as};

use super::session::Session;
use crate::error::{Outcome, Problem};
use crate::place::{is_database, shown};
use crate::store::{Design, FORMAT_VERSION};

/// pgvector's limit for a stored vector.
const MAX_WIDTH: usize = 16_000;

/// The column has no fixed dimension, so that only a query that casts it can use the approximate index.
const COLUMNS: &str = "key bigint NOT NULL, digest bigint NOT NULL, seal bigint NOT NULL, identity text NOT NULL,
                       source text NOT NULL, template vector NOT NULL";

pub(crate) fn admit(design: &Design) -> Outcome<()> {
    let reason = match design {
        Design { euclidean: false, .. } => {
            "this method's score is not a Euclidean distance, so SQL cannot compute it exactly; use a gallery file, or \
             another method"
                .into()
        }
        Design { width, .. } if *width > MAX_WIDTH => {
            format!(
                "pgvector stores at most {MAX_WIDTH} values, but these templates have {width}; train with a smaller --dimension"
            )
        }
        _ => return Ok(()),
    };
    Err(Problem::Unsupported(reason))
}

/// Installs pgvector, and makes the session's schema if it is missing.
fn prepare(session: &Session) -> Outcome<()> {
    // The lock makes two creators take turns. The search path is reset so that the extension is not put in a gallery.
    session.script("BEGIN; SELECT pg_advisory_xact_lock(hashtext('crosspose schema')); RESET search_path")?;
    let mend = |problem| {
        Problem::Unsupported(format!("{problem}; a superuser must install pgvector and run CREATE EXTENSION vector"))
    };
    session.script("CREATE EXTENSION IF NOT EXISTS vector").map_err(mend)?;
    session.define("CREATE SCHEMA IF NOT EXISTS %I; COMMIT", &[&session.schema])?;
    session.find_pgvector()
}

pub(crate) fn create(url: &Path, design: &Design, shards: &[&Path]) -> Outcome<()> {
    let session = Session::connect(url)?;
    prepare(&session)?;
    session.script("BEGIN; SELECT pg_advisory_xact_lock(hashtext('crosspose tables'))")?;
    if session.has_table("model")? {
        return Err(Problem::Exists);
    }
    session.script("CREATE TABLE model (version integer NOT NULL, width integer NOT NULL, checksum bigint NOT NULL, bytes bytea NOT NULL)")?;
    let insert = query("INSERT INTO model VALUES ($1, $2, $3, $4)");
    session
        .execute(insert.bind(FORMAT_VERSION).bind(design.width as i32).bind(design.checksum()).bind(&design.model))?;
    if shards.is_empty() {
        session.define(&format!("CREATE TABLE templates ({COLUMNS}, PRIMARY KEY (key, digest))"), &[])?;
    } else {
        session.define(&format!("CREATE TABLE templates ({COLUMNS}) PARTITION BY HASH (key)"), &[])?;
        session.script("CREATE EXTENSION IF NOT EXISTS postgres_fdw SCHEMA public")?;
    }
    for (number, shard) in shards.iter().enumerate() {
        let name = |problem| Problem::Store(format!("the shard {}: {problem}", shown(shard)));
        attach(&session, shard, number, shards.len()).map_err(name)?;
    }
    session.script("COMMIT")
}

/// Makes a shard's table, and makes that a partition of the coordinator's.
fn attach(coordinator: &Session, url: &Path, number: usize, count: usize) -> Outcome<()> {
    if !is_database(url) {
        return Err(Problem::Unsupported("it must be a postgres:// URL".into()));
    }
    // A schema of its own lets one server hold several shards, or be the coordinator as well.
    let (name, table) = (format!("{}_shard{number}", coordinator.schema), format!("shard{number}"));
    let shard = Session::connect_in(url, name.clone())?;
    prepare(&shard)?;
    shard.define(&format!("CREATE TABLE IF NOT EXISTS templates ({COLUMNS}, PRIMARY KEY (key, digest))"), &[])?;
    if shard.one::<(bool,)>(query_as("SELECT EXISTS (SELECT FROM templates)"))?.0 {
        return Err(Problem::Unsupported(
            "it holds another gallery's templates; give this gallery another name".into(),
        ));
    }

    let (options, whole) = (&shard.options, shard.options.to_url_lossy());
    let host = options.get_socket().map_or(options.get_host().into(), |socket| socket.to_string_lossy());
    let mode = whole.query_pairs().find(|(name, _)| name == "sslmode").map_or("prefer".into(), |(_, mode)| mode);
    let (port, database) = (options.get_port().to_string(), options.get_database().unwrap_or(options.get_username()));
    // With pgvector shippable and the shards' own estimates, each shard orders its rows and the coordinator merges.
    coordinator.define(
        "CREATE SERVER %I FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, port %L, dbname %L, sslmode %L,
             connect_timeout '20', extensions 'vector', use_remote_estimate 'true', batch_size '200')",
        &[&name, &host, &port, database, &mode],
    )?;
    let password = percent_decode_str(whole.password().unwrap_or_default()).decode_utf8_lossy();
    coordinator.define(
        "CREATE USER MAPPING FOR CURRENT_USER SERVER %I OPTIONS (user %L, password %L)",
        &[&name, options.get_username(), &password],
    )?;
    coordinator.define(
        &format!(
            "CREATE FOREIGN TABLE %I PARTITION OF templates FOR VALUES WITH (MODULUS {count}, REMAINDER {number})
             SERVER %I OPTIONS (schema_name %L, table_name 'templates')"
        ),
        &[&table, &name, &name],
    )?;
    // The coordinator may not reach the shard where this machine does.
    coordinator.define("SELECT FROM %I LIMIT 1", &[&table])
}
