//! Reading, writing and searching a gallery's tables.

use std::collections::HashMap;
use std::fmt::Write;

use crosspose_search::{Neighbour, Rows, Search};
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, FromRow, query, query_as};

use super::session::Session;
use crate::error::{Outcome, Problem};
use crate::store::{Entry, Query, Sealed, Store, Transaction};

/// pgvector's limits: the dimensions that HNSW indexes in single and in half precision, and its candidate list.
const INDEXED_SINGLE: usize = 2000;
const INDEXED_HALF: usize = 4000;
const MAX_EF_SEARCH: usize = 1000;
const LEAST_EF_SEARCH: usize = 100;

const ROW: &str = "key, digest, seal, identity, source, template::real[]";
type StoredRow = (i64, i64, i64, String, String, Vec<f32>);

pub(super) struct Database {
    pub session: Session,
    pub width: usize,
}

impl Store for Database {
    fn begin(&self, write: bool) -> Outcome<Box<dyn Transaction + '_>> {
        let open = Box::new(Open { session: &self.session, width: self.width, finished: false });
        // This lock makes writers take turns, and lets readers through.
        self.session.script(if write {
            "BEGIN; LOCK TABLE model IN EXCLUSIVE MODE"
        } else {
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        })?;
        Ok(open)
    }
}

struct Open<'a> {
    session: &'a Session,
    width: usize,
    finished: bool,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if !self.finished {
            // If the connection is gone, the server has rolled back already.
            let _ = self.session.script("ROLLBACK");
        }
    }
}

/// pgvector's text form. Rust writes the shortest digits that read back as the same f32.
fn literal(template: &[f32]) -> String {
    let mut text = String::new();
    for value in template {
        let _ = write!(text, "{}{value:e}", if text.is_empty() { '[' } else { ',' });
    }
    text + "]"
}

fn with_sealed<T>(
    (key, digest, seal, identity, source, template): &StoredRow,
    visit: impl FnOnce(&Sealed<'_>) -> T,
) -> T {
    visit(&Sealed {
        key: *key,
        digest: *digest,
        seal: *seal,
        entry: &Entry { identity, source: source.into(), template },
    })
}

impl Open<'_> {
    /// Through a cursor, so that the rows are never all in memory.
    fn stream<T: for<'r> FromRow<'r, PgRow> + Send + Unpin>(
        &self,
        select: &str,
        visit: &mut dyn FnMut(T) -> Outcome<()>,
    ) -> Outcome<()> {
        self.session.define(&format!("DECLARE stream NO SCROLL CURSOR FOR {select}"), &[])?;
        loop {
            match self.session.all(query_as("FETCH 500 FROM stream").persistent(false))? {
                rows if rows.is_empty() => return self.session.script("CLOSE stream"),
                rows => rows.into_iter().try_for_each(&mut *visit)?,
            }
        }
    }

    /// The type that the approximate index holds.
    fn indexed_type(&self) -> Outcome<&'static str> {
        match self.width {
            ..=INDEXED_SINGLE => Ok("vector"),
            width if width <= INDEXED_HALF => Ok("halfvec"),
            width => Err(Problem::Unsupported(format!(
                "pgvector indexes at most {INDEXED_HALF} values, but these templates have {width}; train with a smaller --dimension"
            ))),
        }
    }

    /// The nearest `limit` rows by the database's own arithmetic, each with that distance.
    fn nearest(&self, probe: &[f32], limit: usize, approximate: bool) -> Outcome<Vec<(StoredRow, f64)>> {
        let (kind, width) = (if approximate { self.indexed_type()? } else { "vector" }, self.width);
        let column = if approximate { format!("template::{kind}({width})") } else { "template".into() };
        if approximate {
            // The index returns no more rows than its candidate list holds.
            self.session.execute(
                query("SELECT set_config('hnsw.ef_search', $1, true)").bind(limit.max(LEAST_EF_SEARCH).to_string()),
            )?;
        }
        let select =
            format!("SELECT {ROW}, {column} <-> $1::real[]::{kind} AS apart FROM templates ORDER BY apart LIMIT $2");
        let rows = self.session.all(query_as(AssertSqlSafe(select)).bind(probe).bind(limit as i64))?;
        Ok(rows
            .into_iter()
            .map(|(key, digest, seal, name, source, values, apart)| ((key, digest, seal, name, source, values), apart))
            .collect())
    }

    /// The database finds candidates, and they are measured again here, so that the answers and their ties are a
    /// file's. It asks for more until the last is, beyond rounding, farther than the k-th identity.
    fn search_one(&self, query: &Query<'_>, probe: Rows<'_>) -> Outcome<Vec<Neighbour>> {
        let (most, rounding) = (if query.approximate { MAX_EF_SEARCH } else { 1 << 40 }, 4.0 * (self.width + 8) as f64);
        let mut limit = query.k.saturating_mul(4).clamp(16, most);
        loop {
            let (rows, mut search) =
                (self.nearest(probe.row(0), limit, query.approximate)?, Search::new(query.distance, probe, query.k));
            rows.iter().try_for_each(|(row, _)| with_sealed(row, |sealed| sealed.verify()))?;
            let (keys, values): (Vec<u64>, Vec<&[f32]>) =
                rows.iter().map(|(row, _)| (row.0.cast_unsigned(), &row.5[..])).unzip();
            search.scan(Rows::new(&values.concat(), self.width), &keys);
            let found = search.finish().remove(0);
            let is_beyond = |(kth, (_, apart)): (&Neighbour, &(StoredRow, f64))| {
                apart * apart
                    > f64::from(kth.distance) * (1.0 + rounding * f64::from(f32::EPSILON))
                        + rounding * f64::from(f32::MIN_POSITIVE)
            };
            if rows.len() < limit
                || limit == most
                || (found.len() == query.k && found.last().zip(rows.last()).is_none_or(is_beyond))
            {
                return Ok(found);
            }
            limit = (4 * limit).min(most);
        }
    }
}

impl Transaction for Open<'_> {
    fn len(&self) -> Outcome<usize> {
        self.session.script("SET LOCAL enable_partitionwise_aggregate = on")?;
        Ok(self.session.one::<(i64,)>(query_as("SELECT count(*) FROM templates"))?.0 as usize)
    }

    fn names(&self, keys: &[i64]) -> Outcome<HashMap<i64, String>> {
        Ok(self
            .session
            .all(query_as("SELECT DISTINCT key, identity FROM templates WHERE key = ANY($1)").bind(keys))?
            .into_iter()
            .collect())
    }

    fn identities(&self, visit: &mut dyn FnMut(i64, String, usize) -> Outcome<()>) -> Outcome<()> {
        let select = "SELECT key, identity, count(*) FROM templates GROUP BY key, identity";
        self.stream(select, &mut |(key, name, count): (i64, String, i64)| visit(key, name, count as usize))
    }

    fn rows(&self, visit: &mut dyn FnMut(&Sealed<'_>) -> Outcome<()>) -> Outcome<()> {
        self.stream(&format!("SELECT {ROW} FROM templates ORDER BY key, digest"), &mut |row: StoredRow| {
            with_sealed(&row, &mut *visit)
        })
    }

    fn search(&self, query: &Query<'_>) -> Outcome<Vec<Vec<Neighbour>>> {
        if query.approximate && !self.session.has_table("approximate")? {
            return Err(Problem::Unsupported(
                "this gallery has no index; build one with `crosspose gallery index`".into(),
            ));
        }
        if query.approximate && query.k > MAX_EF_SEARCH {
            return Err(Problem::Unsupported(format!(
                "pgvector's index finds at most {MAX_EF_SEARCH} rows; lower --top, or search exactly"
            )));
        }
        // A plan made for the very probe has it as a constant, which is what can be sent to the shards.
        self.session.script("SET LOCAL plan_cache_mode = force_custom_plan")?;
        if query.approximate {
            self.session.script("SET LOCAL enable_seqscan = off")?;
        }
        let search = |probe| {
            query
                .step(probe, query.probes.len())
                .and_then(|()| self.search_one(query, query.probes.slice(probe..probe + 1)))
        };
        (0..query.probes.len()).map(search).collect()
    }

    /// PostgreSQL checks its own pages as it reads them.
    fn check(&self) -> Outcome<()> {
        Ok(())
    }

    fn insert(&self, rows: &[Sealed<'_>]) -> Outcome<usize> {
        fn column<'a, T>(rows: &'a [Sealed<'a>], value: fn(&'a Sealed<'a>) -> T) -> Vec<T> {
            rows.iter().map(value).collect()
        }
        let insert = query(
            "INSERT INTO templates SELECT key, digest, seal, identity, source, template::vector
             FROM unnest($1, $2, $3, $4::text[], $5::text[], $6::text[]) AS new (key, digest, seal, identity, source, template)
             ON CONFLICT DO NOTHING",
        );
        let insert = insert
            .bind(column(rows, |row| row.key))
            .bind(column(rows, |row| row.digest))
            .bind(column(rows, |row| row.seal));
        let insert = insert.bind(column(rows, |row| row.entry.identity)).bind(column(rows, |row| &*row.entry.source));
        self.session.execute(insert.bind(column(rows, |row| literal(row.entry.template))))
    }

    fn delete(&self, keys: &[i64]) -> Outcome<usize> {
        self.session.execute(query("DELETE FROM templates WHERE key = ANY($1)").bind(keys))
    }

    fn build_index(&self) -> Outcome<()> {
        if self.session.has_table("shard0")? {
            return Err(Problem::Unsupported(
                "a sharded gallery is always searched exactly, since the index's settings do not reach the shards"
                    .into(),
            ));
        }
        let (kind, width) = (self.indexed_type()?, self.width);
        self.session.define(&format!("CREATE INDEX IF NOT EXISTS approximate ON templates USING hnsw ((template::{kind}({width})) {kind}_l2_ops); ANALYZE templates"), &[])
    }

    fn commit(mut self: Box<Self>, erase: bool) -> Outcome<()> {
        self.finished = true;
        self.session.script("COMMIT")?;
        if erase { self.session.script("VACUUM templates") } else { Ok(()) }
    }
}
