//! Reading and writing the database's tables.

use std::borrow::Cow;
use std::collections::HashMap;

use crosspose_search::Neighbour;
use tokio_postgres::Row;
use tokio_postgres::types::Type;
use xxhash_rust::xxh3::xxh3_64;

use super::search::{FORMAT1_INDEX, Searcher};
use super::session::{Parameters, Session};
use super::tables::{migrate, partitions};
use crate::FORMAT_VERSION;
use crate::entry::{Entry, Record, from_bytes, to_bytes};
use crate::error::{Problem, StoreResult};
use crate::query::Query;
use crate::schema::Schema;
use crate::store::{Address, Filter, Header, Transaction};

/// pgvector's limit for a stored vector.
const MAX_WIDTH: usize = 16_000;

const ENTRY_COLUMNS: &str = "id, key, digest, seal, identity, source, details, stranger";

/// Selects the rows at [`address_parameters`]. Unlike a join, this condition can be sent to the shards.
pub(super) const AT_ADDRESSES: &str = "key = ANY ($1) AND (key # digest) = ANY ($2)";

/// The keys, and the exclusive or of each key with its digest.
pub(super) fn address_parameters(addresses: impl IntoIterator<Item = Address>) -> [Vec<i64>; 2] {
    let (keys, mixed) = addresses.into_iter().map(|(key, digest)| (key, key ^ digest)).unzip();
    [keys, mixed]
}

/// The key and digest with which a row starts.
pub(super) fn read_address(row: &Row) -> StoreResult<Address> {
    Ok((row.try_get(0)?, row.try_get(1)?))
}

fn read_entry(row: &Row) -> StoreResult<Entry> {
    Ok(Entry {
        id: row.try_get("id")?,
        key: row.try_get("key")?,
        digest: row.try_get("digest")?,
        seal: row.try_get("seal")?,
        identity: row.try_get("identity")?,
        source: row.try_get("source")?,
        details: row.try_get("details")?,
        stranger: row.try_get("stranger")?,
        block: None,
    })
}

/// Fails unless a database can hold and search templates of this schema.
pub(super) fn check_storable(schema: &Schema) -> StoreResult<()> {
    if !schema.euclidean {
        return Err(Problem::Unsupported(
            "this method's score is not a Euclidean distance, so SQL cannot compute it exactly; use a gallery file, or \
             another method"
                .into(),
        ));
    }
    if schema.width > MAX_WIDTH {
        return Err(Problem::Unsupported(format!(
            "pgvector stores at most {MAX_WIDTH} values, but these templates have {}; train with a smaller `dimension`",
            schema.width
        )));
    }
    Ok(())
}

pub(super) struct DatabaseTransaction<'a> {
    session: Session<'a>,
    version: i32,
    shards: usize,
}

impl<'a> DatabaseTransaction<'a> {
    pub fn new(session: Session<'a>) -> StoreResult<Self> {
        let select = "SELECT version, (SELECT count(*) FROM pg_inherits WHERE inhparent = to_regclass('templates'))
                      FROM model";
        let row = session.row(select, &[])?;
        let shards: i64 = row.try_get(1)?;
        match row.try_get(0)? {
            version @ 1..=FORMAT_VERSION => Ok(Self { session, version, shards: shards as usize }),
            ..=0 => Err(Problem::NotAGallery),
            version => Err(Problem::NewerVersion(version)),
        }
    }

    pub fn of_new_gallery(session: Session<'a>, shards: usize) -> Self {
        Self { session, version: FORMAT_VERSION, shards }
    }

    /// Takes the lock by which the release that wrote format 1 takes turns, if the gallery has that format.
    pub fn exclude_format1_writers(&self) -> StoreResult<()> {
        if self.version == 1 { self.session.run("LOCK model IN EXCLUSIVE MODE") } else { Ok(()) }
    }

    fn searcher(&self, width: usize) -> Searcher<'_> {
        Searcher { session: &self.session, width, shards: self.shards, version: self.version }
    }

    fn select(&self, sql: &str, parameters: Parameters<'_>) -> StoreResult<Vec<Entry>> {
        self.session.query(sql, parameters)?.iter().map(read_entry).collect()
    }

    /// The rows of `templates` at these addresses. `columns` must start with the key and the digest.
    fn rows_at(&self, columns: &str, addresses: impl Iterator<Item = Address>) -> StoreResult<HashMap<Address, Row>> {
        let [keys, mixed] = address_parameters(addresses);
        if keys.is_empty() {
            return Ok(HashMap::new());
        }
        let select = format!("SELECT {columns} FROM templates WHERE {AT_ADDRESSES}");
        let rows = self.session.query(&select, &[(&keys, Type::INT8_ARRAY), (&mixed, Type::INT8_ARRAY)])?;
        rows.into_iter().map(|row| Ok((read_address(&row)?, row))).collect()
    }

    /// The values in one column of `samples`, by id.
    fn values(&self, column: &str, ids: impl Iterator<Item = i64>) -> StoreResult<HashMap<i64, Vec<f32>>> {
        let ids: Vec<i64> = ids.collect();
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let select = format!("SELECT id, {column} FROM samples WHERE id = ANY ($1)");
        let rows = self.session.query(&select, &[(&ids, Type::INT8_ARRAY)])?;
        rows.iter().map(|row| Ok((row.try_get(0)?, from_bytes(row.try_get(1)?).collect()))).collect()
    }

    /// Replaces the one row of a table. A writer thus needs only the rights to insert and to delete.
    fn replace_bytes(&self, table: &str, bytes: &[u8]) -> StoreResult<()> {
        let replace = format!("WITH old AS (DELETE FROM {table}) INSERT INTO {table} VALUES ($1)");
        self.session.execute(&replace, &[(&bytes, Type::BYTEA)])
    }

    fn insert_samples(&self, records: &[Record<'_>]) -> StoreResult<()> {
        fn column<'r, T>(records: &'r [Record<'r>], value: impl Fn(&'r Record<'r>) -> T) -> Vec<T> {
            records.iter().map(value).collect()
        }
        let features: Vec<Cow<'_, [u8]>> = column(records, |record| to_bytes(record.features));
        let templates = column(records, |record| record.entry.stranger.then(|| to_bytes(record.template)));
        self.session.execute(
            "INSERT INTO samples SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            &[
                (&column(records, |record| record.entry.id), Type::INT8_ARRAY),
                (&column(records, |record| record.entry.key), Type::INT8_ARRAY),
                (&column(records, |record| record.entry.digest), Type::INT8_ARRAY),
                (&column(records, |record| record.entry.seal), Type::INT8_ARRAY),
                (&column(records, |record| &record.entry.identity), Type::TEXT_ARRAY),
                (&column(records, |record| &record.entry.source), Type::TEXT_ARRAY),
                (&column(records, |record| &record.entry.details), Type::BYTEA_ARRAY),
                (&column(records, |record| record.entry.stranger), Type::BOOL_ARRAY),
                (&features, Type::BYTEA_ARRAY),
                (&templates, Type::BYTEA_ARRAY),
            ],
        )
    }

    /// A template may be there already, since it stays for a while after its last sample has gone.
    fn insert_templates(&self, records: &[&Record<'_>]) -> StoreResult<()> {
        let Some(first) = records.first() else { return Ok(()) };
        let width = first.template.len();
        let (keys, digests): (Vec<_>, Vec<_>) = records.iter().map(|new| (new.entry.key, new.entry.digest)).unzip();
        let identities: Vec<&String> = records.iter().map(|record| &record.entry.identity).collect();
        let values: Vec<f32> = records.iter().flat_map(|record| record.template).copied().collect();
        self.session.execute(
            &format!(
                "INSERT INTO templates SELECT key, digest, 0, identity, '', $4[(n - 1) * {width} + 1 : n * {width}]::vector
                 FROM unnest($1, $2, $3) WITH ORDINALITY AS new (key, digest, identity, n) ON CONFLICT DO NOTHING"
            ),
            &[
                (&keys, Type::INT8_ARRAY),
                (&digests, Type::INT8_ARRAY),
                (&identities, Type::TEXT_ARRAY),
                (&values, Type::FLOAT4_ARRAY),
            ],
        )
    }
}

impl Transaction for DatabaseTransaction<'_> {
    fn header(&self) -> StoreResult<Header> {
        if self.version > 1 {
            return Ok(Header::Format2 { state: self.session.value("SELECT bytes FROM state", &[])? });
        }
        let mut summary: String = self.session.value("SELECT checksum::text FROM model", &[])?;
        for table in partitions(self.shards) {
            let select = format!("SELECT concat(' ', sum(key # digest), ' ', sum(seal)) FROM {table}");
            summary += &self.session.value::<String>(&select, &[])?;
        }
        Ok(Header::Format1 { stamp: xxh3_64(summary.as_bytes()) })
    }

    fn model(&self) -> StoreResult<Schema> {
        let row = self.session.row("SELECT bytes, checksum, width FROM model", &[])?;
        Ok(Schema {
            model: row.try_get(0)?,
            fingerprint: row.try_get::<_, i64>(1)?.cast_unsigned(),
            width: row.try_get::<_, i32>(2)?.max(0) as usize,
            euclidean: true,
        })
    }

    fn decision(&self) -> StoreResult<Vec<u8>> {
        self.session.value("SELECT bytes FROM decision", &[])
    }

    fn entries(&self, filter: Filter<'_>) -> StoreResult<Vec<Entry>> {
        let select = format!("SELECT {ENTRY_COLUMNS} FROM samples");
        let (sql, values) = match filter {
            Filter::Ids(ids) => (format!("{select} WHERE id = ANY ($1)"), ids),
            Filter::After { id, limit } => (format!("{select} WHERE id > {id} ORDER BY id LIMIT {limit}"), &[][..]),
            Filter::Digests(digests) => (for_each_value(&format!("{select} WHERE digest = value OFFSET 0")), digests),
            Filter::Keys(keys) => (format!("{select} WHERE key = ANY ($1) AND NOT stranger"), keys),
            Filter::FirstOfKeys(keys) => {
                (for_each_value(&format!("{select} WHERE key = value AND NOT stranger ORDER BY id LIMIT 1")), keys)
            }
            Filter::FirstOfLeastKeys(limit) => {
                let distinct = format!("SELECT DISTINCT ON (key) {ENTRY_COLUMNS} FROM samples");
                (format!("{distinct} WHERE NOT stranger ORDER BY key, id LIMIT {limit}"), &[][..])
            }
            Filter::Strangers => (format!("{select} WHERE stranger"), &[][..]),
        };
        self.select(&sql, &[(&values, Type::INT8_ARRAY)])
    }

    fn templates(&self, entries: &[Entry]) -> StoreResult<Vec<Vec<f32>>> {
        let (strangers, enrolled): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.stranger);
        let mut of_strangers = self.values("stranger_template", strangers.iter().map(|entry| entry.id))?;
        let addresses = enrolled.iter().map(|entry| (entry.key, entry.digest));
        let rows = self.rows_at("key, digest, template::real[]", addresses)?;
        let template = |entry: &Entry| match of_strangers.remove(&entry.id) {
            Some(template) => Ok(template),
            None => Ok(rows.get(&(entry.key, entry.digest)).ok_or_else(Problem::lost_template)?.try_get(2)?),
        };
        entries.iter().map(template).collect()
    }

    fn features(&self, entries: &[Entry]) -> StoreResult<Vec<Vec<f32>>> {
        let mut features = self.values("features", entries.iter().map(|entry| entry.id))?;
        Ok(entries.iter().map(|entry| features.remove(&entry.id).unwrap_or_default()).collect())
    }

    fn search(&self, query: &Query<'_>, width: usize, _: usize) -> StoreResult<Vec<Vec<Neighbour>>> {
        self.searcher(width).search(query)
    }

    /// PostgreSQL checks its own pages as it reads them, and a template that no sample uses does no harm.
    fn check(&self, _: usize, _: usize) -> StoreResult<()> {
        Ok(())
    }

    fn format1_addresses(&self) -> StoreResult<Vec<Address>> {
        let rows = self.session.query("SELECT key, digest FROM templates WHERE seal <> 0 ORDER BY key, digest", &[])?;
        rows.iter().map(read_address).collect()
    }

    fn format1_entries(&self, addresses: &[Address]) -> StoreResult<Vec<Entry>> {
        let columns = "key, digest, 0::bigint AS id, seal, identity, source, ''::bytea AS details, false AS stranger";
        let rows = self.rows_at(columns, addresses.iter().copied())?;
        addresses.iter().filter_map(|address| rows.get(address)).map(read_entry).collect()
    }

    fn migrate(&mut self) -> StoreResult<()> {
        self.version = FORMAT_VERSION;
        migrate(&self.session)
    }

    fn insert(&mut self, records: &[Record<'_>]) -> StoreResult<()> {
        self.insert_samples(records)?;
        self.insert_templates(&records.iter().filter(|record| !record.entry.stranger).collect::<Vec<_>>())
    }

    /// The templates are left for the erasure that follows the commit.
    fn delete(&mut self, entries: &[Entry]) -> StoreResult<()> {
        let ids: Vec<i64> = entries.iter().map(|entry| entry.id).collect();
        self.session.execute("DELETE FROM samples WHERE id = ANY ($1)", &[(&ids, Type::INT8_ARRAY)])
    }

    fn set_model(&mut self, schema: &Schema) -> StoreResult<()> {
        check_storable(schema)?;
        let Schema { width, model, .. } = schema;
        if self.session.has(FORMAT1_INDEX)? && self.model()?.width != *width {
            self.session.run(&format!("DROP INDEX {FORMAT1_INDEX}"))?;
        }
        self.session.execute(
            &format!("WITH old AS (DELETE FROM model) INSERT INTO model VALUES ({FORMAT_VERSION}, {width}, $1, $2)"),
            &[(&schema.checksum().cast_signed(), Type::INT8), (model, Type::BYTEA)],
        )
    }

    fn set_decision(&mut self, decision: &[u8]) -> StoreResult<()> {
        self.replace_bytes("decision", decision)
    }

    fn build_index(&mut self, width: usize) -> StoreResult<()> {
        self.searcher(width).build_index()
    }

    fn commit(self: Box<Self>, state: &[u8]) -> StoreResult<()> {
        self.replace_bytes("state", state)?;
        self.session.commit()
    }
}

/// Runs `select` for each `value` in the first parameter. That uses an index, however old the table's statistics are.
fn for_each_value(select: &str) -> String {
    format!("SELECT found.* FROM unnest($1) AS value, LATERAL ({select}) AS found")
}
