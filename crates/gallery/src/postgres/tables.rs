//! Defining a gallery's tables, on one server or over shards.

use std::path::Path;

use tokio_postgres::types::Type;

use super::passfile::password;
use super::session::{Database, Session};
use super::settings::Settings;
use crate::FORMAT_VERSION;
use crate::error::{Problem, StoreResult};
use crate::location::{is_database, redacted};

const MODEL_TABLE: &str = "CREATE TABLE model (
    version integer NOT NULL, width integer NOT NULL, checksum bigint NOT NULL, bytes bytea NOT NULL)";

/// Format 2 has kept these columns, since a migration cannot change the shards. It leaves `source` empty, and
/// `seal` 0. A gallery of format 1 has such a row only from a migration that failed after a shard had committed.
const TEMPLATE_COLUMNS: &str = "key bigint NOT NULL, digest bigint NOT NULL, seal bigint NOT NULL,
    identity text NOT NULL, source text NOT NULL, template vector NOT NULL";

/// The tables that format 2 has added. The planner keeps no examples of names, since a removal could not reach those.
const FORMAT2_TABLES: &str = "
    CREATE TABLE state (bytes bytea NOT NULL);
    CREATE TABLE decision (bytes bytea NOT NULL);
    CREATE TABLE samples (
        id bigint PRIMARY KEY, key bigint NOT NULL, digest bigint NOT NULL, seal bigint NOT NULL,
        identity text NOT NULL, source text NOT NULL, details bytea NOT NULL, stranger boolean NOT NULL,
        features bytea NOT NULL, stranger_template bytea
    );
    ALTER TABLE samples ALTER identity SET STATISTICS 0, ALTER source SET STATISTICS 0, ALTER details SET STATISTICS 0,
        ALTER features SET STATISTICS 0, ALTER stranger_template SET STATISTICS 0;
    CREATE INDEX samples_by_key ON samples (key, id) WHERE NOT stranger;
    CREATE INDEX samples_by_digest ON samples (digest);
    CREATE INDEX strangers ON samples (id) WHERE stranger;
    INSERT INTO decision VALUES ('');";

/// The release that wrote format 1 reads the version only when it connects, so the trigger refuses its later changes.
/// The new tables get the owner and the grants of `templates`.
const MIGRATION: &str = "
    INSERT INTO samples
    SELECT row_number() OVER (ORDER BY key, digest), key, digest, seal, identity, source, '', false, ''
    FROM templates WHERE seal <> 0;
    ANALYZE samples;
    CREATE FUNCTION refuse_format1() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF current_setting('crosspose.format', true) = '2' THEN RETURN NULL; END IF;
        RAISE 'this gallery now has format version 2; upgrade crosspose';
    END $$;
    CREATE TRIGGER refuse_format1 BEFORE INSERT OR DELETE ON templates EXECUTE FUNCTION refuse_format1();
    DO $$ DECLARE definition text; BEGIN
        FOR definition IN
            SELECT format('ALTER TABLE %I OWNER TO %s', name, relowner::regrole)
            FROM pg_class, unnest(ARRAY['state', 'decision', 'samples']) AS name WHERE oid = 'templates'::regclass
            UNION ALL
            SELECT format('GRANT %s ON state, decision, samples TO %s', privilege_type,
                CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
            FROM pg_class, aclexplode(relacl) WHERE oid = 'templates'::regclass
        LOOP EXECUTE definition; END LOOP;
    END $$;";

/// The keys of a shard's URL that the coordinator connects by as they are, and those that name a file.
const FORWARDED_KEYS: [&str; 6] =
    ["hostaddr", "options", "channel_binding", "target_session_attrs", "keepalives_idle", "keepalives_interval"];
const FORWARDED_FILES: [&str; 4] = ["sslrootcert", "sslcrl", "sslcert", "sslkey"];

/// The tables that hold the templates: one for each shard, or `templates` itself.
pub(super) fn partitions(shards: usize) -> Vec<String> {
    if shards == 0 { vec!["templates".into()] } else { (0..shards).map(|number| format!("shard{number}")).collect() }
}

/// Begins a transaction that has made a gallery's tables, with no model and no state.
pub(super) fn create<'a>(database: &'a Database, shards: &[&Path]) -> StoreResult<Session<'a>> {
    let session = begin_in_schema(database)?;
    if session.has("model")? {
        return Err(Problem::Exists);
    }
    session.run(&format!("{MODEL_TABLE}; {FORMAT2_TABLES}"))?;
    if shards.is_empty() {
        create_templates(&session)?;
        return Ok(session);
    }
    session.run(&format!("CREATE TABLE templates ({TEMPLATE_COLUMNS}) PARTITION BY HASH (key)"))?;
    session.run("CREATE EXTENSION IF NOT EXISTS postgres_fdw SCHEMA public")?;
    let mut created = Vec::new();
    for (number, url) in shards.iter().enumerate() {
        let attached = create_shard(url, format!("{}_shard{number}", database.schema)).and_then(|shard| {
            let attached = attach(&session, &shard, number, shards.len());
            created.push(shard);
            attached
        });
        if let Err(problem) = attached {
            // The tables that were made would be in the way of another try, and the transaction has locks on them.
            drop(session);
            for shard in &created {
                let _ =
                    shard.session(&format!("BEGIN; DROP TABLE {}.templates", shard.schema)).and_then(|s| s.commit());
            }
            return Err(Problem::Store(format!("the shard {}: {problem}", redacted(url))));
        }
    }
    Ok(session)
}

/// Changes the tables from format 1 to format 2, without holding up readers.
pub(super) fn migrate(session: &Session<'_>) -> StoreResult<()> {
    let migration = format!("{FORMAT2_TABLES} {MIGRATION} UPDATE model SET version = {FORMAT_VERSION}");
    session.run(&migration).map_err(|problem| match problem {
        Problem::Store(reason) => {
            Problem::Store(format!("{reason}; the first change to a gallery of format 1 must be made by its owner"))
        }
        other => other,
    })
}

/// Installs pgvector, and then begins a transaction in which the schema exists. Other creators wait for it.
fn begin_in_schema(database: &Database) -> StoreResult<Session<'_>> {
    let session = database.session("BEGIN; SELECT pg_advisory_xact_lock(hashtext('crosspose schema'))")?;
    session.run("CREATE EXTENSION IF NOT EXISTS vector").map_err(|problem| {
        Problem::Unsupported(format!("{problem}; a superuser must install pgvector and run CREATE EXTENSION vector"))
    })?;
    session.commit()?;
    drop(session);

    let Database { schema, .. } = database;
    let session = database.session(&format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('{schema}')); {}",
        database.local_settings()
    ))?;
    // IF NOT EXISTS would need the right to create schemas, even where this one exists.
    if !session.value::<bool>("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", &[(schema, Type::TEXT)])? {
        session.run(&format!("CREATE SCHEMA {schema}"))?;
    }
    Ok(session)
}

/// A template of up to about 2,000 values stays in its row, where a scan reads it quickest.
fn create_templates(session: &Session<'_>) -> StoreResult<()> {
    session.run(&format!(
        "CREATE TABLE templates ({TEMPLATE_COLUMNS}, PRIMARY KEY (key, digest)) WITH (toast_tuple_target = 8160);
         ALTER TABLE templates ALTER identity SET STATISTICS 0, ALTER template SET STATISTICS 0"
    ))
}

/// Makes a shard's table. A schema of its own lets one server hold several shards, or be the coordinator as well.
fn create_shard(url: &Path, schema: String) -> StoreResult<Database> {
    if !is_database(url) {
        return Err(Problem::Unsupported("it must be a postgres:// URL".into()));
    }
    let shard = Database::new(Settings::new(url)?, schema);
    let session = begin_in_schema(&shard)?;
    if session.has("templates")? {
        return Err(Problem::Unsupported(format!(
            "its schema {} holds another gallery's templates; give this gallery another name",
            shard.schema
        )));
    }
    create_templates(&session)?;
    session.commit()?;
    drop(session);
    Ok(shard)
}

/// Makes a shard's table a partition of the coordinator's.
fn attach(coordinator: &Session<'_>, shard: &Database, number: usize, count: usize) -> StoreResult<()> {
    let Database { settings, schema: name, .. } = shard;
    let endpoints = settings.endpoints()?;
    let hosts: Vec<&str> = endpoints.iter().map(|endpoint| endpoint.host.as_str()).collect();
    let ports: Vec<String> = endpoints.iter().map(|endpoint| endpoint.port.to_string()).collect();
    let mut options = vec![
        ("host", hosts.join(",")),
        ("port", ports.join(",")),
        ("dbname", settings.dbname()?),
        ("sslmode", settings.sslmode().into()),
        ("connect_timeout", settings.get("connect_timeout").unwrap_or("20").into()),
    ];
    for key in FORWARDED_KEYS.into_iter().chain(FORWARDED_FILES) {
        match settings.get(key) {
            Some(file) if FORWARDED_FILES.contains(&key) && file != "system" => {
                options.push((key, std::path::absolute(file)?.to_string_lossy().into()));
            }
            Some(value) => options.push((key, value.into())),
            None => {}
        }
    }
    let placeholders: String = options.iter().map(|(key, _)| format!("{key} %L, ")).collect();
    let values: Vec<&str> = options.iter().map(|(_, value)| value.as_str()).collect();
    // With pgvector's operators and their own estimates, the shards sort their rows, and do so at the same time.
    coordinator.define(
        &format!(
            "CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw
             OPTIONS ({placeholders} extensions 'vector', use_remote_estimate 'true', async_capable 'true',
                 batch_size '200', fetch_size '2000')"
        ),
        &values,
    )?;
    coordinator.define(
        &format!("CREATE USER MAPPING FOR CURRENT_USER SERVER {name} OPTIONS (user %L, password %L)"),
        &[&settings.user()?, &password(settings, &endpoints[0])?.unwrap_or_default()],
    )?;
    // The query fails if the coordinator cannot reach the shard where this machine does.
    coordinator.run(&format!(
        "CREATE FOREIGN TABLE shard{number} PARTITION OF templates FOR VALUES WITH (MODULUS {count}, REMAINDER {number})
         SERVER {name} OPTIONS (schema_name '{name}', table_name 'templates');
         SELECT FROM shard{number} LIMIT 1"
    ))
}
