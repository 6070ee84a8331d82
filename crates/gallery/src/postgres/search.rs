//! Searching in the database, with the answers and the ties of a file.

use crosspose_search::{Neighbour, Rows, Search};
use tokio_postgres::types::Type;

use super::session::Session;
use super::tables::partitions;
use crate::entry::digest;
use crate::error::{Problem, StoreResult};
use crate::process::Threads;
use crate::progress::{Step, report};
use crate::query::Query;

/// The widths that pgvector's HNSW indexes in single and in half precision.
const MAX_INDEXED_SINGLE: usize = 2000;
const MAX_INDEXED_HALF: usize = 4000;
/// The bounds of HNSW's candidate list. The upper one is pgvector's.
const MIN_EF_SEARCH: usize = 100;
const MAX_EF_SEARCH: usize = 1000;

/// A search first asks for this many rows for each identity that it wants, within these bounds.
const ROWS_PER_IDENTITY: usize = 4;
const MIN_ROWS: usize = 16;
const MAX_ROWS: usize = 1 << 40;

/// The index that format 1 built, which refuses templates of any other width.
pub(super) const FORMAT1_INDEX: &str = "approximate";

/// A row of `templates` that is near a probe.
struct Candidate {
    key: i64,
    template: Vec<f32>,
    /// The Euclidean distance, by the database's arithmetic.
    distance: f64,
    /// Whether a sample has this template.
    is_used: bool,
}

/// The templates of one width, as a transaction sees them. Those of another width belong to another model.
pub(super) struct Searcher<'a> {
    pub session: &'a Session<'a>,
    pub width: usize,
    pub shards: usize,
    pub version: i32,
}

impl Searcher<'_> {
    pub fn search(&self, query: &Query<'_>) -> StoreResult<Vec<Vec<Neighbour>>> {
        if !query.distance.is_euclidean() {
            return Err(Problem::Unsupported("a database can only search by Euclidean distance".into()));
        }
        if query.approximate && !self.has_index()? {
            return Err(Problem::NoIndex);
        }
        let total = query.probes.len();
        let search = |probe| {
            report(query.progress, Step::Working { done: probe, total })?;
            self.search_one(query, query.probes.slice(probe..probe + 1))
        };
        (0..total).map(search).collect()
    }

    pub fn build_index(&self) -> StoreResult<()> {
        if self.shards > 0 {
            return Err(Problem::Unsupported(
                "a sharded gallery is always searched exactly, since the index's settings do not reach the shards"
                    .into(),
            ));
        }
        if self.has_index()? {
            return Ok(());
        }
        let width = self.width;
        let kind = self.indexed_type()?;
        self.session.run(&format!(
            "CREATE INDEX approximate_{width} ON templates USING hnsw ((template::{kind}({width})) {kind}_l2_ops)
             WHERE vector_dims(template) = {width};
             ANALYZE templates"
        ))
    }

    fn has_index(&self) -> StoreResult<bool> {
        Ok(self.session.has(&format!("approximate_{}", self.width))? || self.session.has(FORMAT1_INDEX)?)
    }

    fn indexed_type(&self) -> StoreResult<&'static str> {
        match self.width {
            ..=MAX_INDEXED_SINGLE => Ok("vector"),
            width if width <= MAX_INDEXED_HALF => Ok("halfvec"),
            width => Err(Problem::Unsupported(format!(
                "pgvector indexes at most {MAX_INDEXED_HALF} values, but these templates have {width}; train with a \
                 smaller `dimension`"
            ))),
        }
    }

    /// The database finds candidates, and they are measured again here. An identity is settled once it is nearer,
    /// beyond rounding, than the last candidate. Each further round asks for more rows, of the identities that remain.
    fn search_one(&self, query: &Query<'_>, probe: Rows<'_>) -> StoreResult<Vec<Neighbour>> {
        let mut settled: Vec<Neighbour> = Vec::new();
        let mut approximate = query.approximate;
        let mut limit = query.k.saturating_mul(ROWS_PER_IDENTITY).clamp(MIN_ROWS, MAX_ROWS);
        while settled.len() < query.k {
            let candidates = self.nearest(probe.row(0), &settled, limit, approximate)?;
            let mut keys = Vec::new();
            let mut values = Vec::new();
            for candidate in candidates.iter().filter(|candidate| candidate.is_used) {
                keys.push(candidate.key.cast_unsigned());
                values.extend_from_slice(&candidate.template);
            }
            let mut search = Search::new(query.distance, probe, query.k - settled.len());
            let rows = Rows::new(&values, self.width);
            Threads::shared().run(|| search.scan(rows, &keys));
            let found = search.finish().remove(0);

            if let Some(last) = candidates.get(limit - 1) {
                settled.extend(found.into_iter().filter(|found| self.is_nearer(found.distance, last.distance)));
                limit = MAX_ROWS.min(2 * limit);
            } else if approximate {
                // The index gives up after a number of rows, so an exact search finds any that are still wanted.
                settled.extend(found);
                approximate = false;
            } else {
                settled.extend(found);
                break;
            }
        }
        settled.sort_by(|a, b| a.distance.total_cmp(&b.distance).then(a.identity.cmp(&b.identity)));
        Ok(settled)
    }

    /// Whether a squared distance is less than the square of one of the database's, however each was rounded.
    fn is_nearer(&self, squared: f32, distance: f64) -> bool {
        let roundings = 4.0 * (self.width + 8) as f64;
        let margin = roundings * (f64::from(squared) * f64::from(f32::EPSILON) + f64::from(f32::MIN_POSITIVE));
        f64::from(squared) + margin < distance * distance
    }

    /// At least the nearest `limit` rows of the identities that are not `settled`, nearest first.
    fn nearest(
        &self,
        probe: &[f32],
        settled: &[Neighbour],
        limit: usize,
        approximate: bool,
    ) -> StoreResult<Vec<Candidate>> {
        if approximate {
            self.session.run(&format!(
                "SET LOCAL enable_seqscan = off; SET LOCAL hnsw.iterative_scan = relaxed_order;
                 SET LOCAL hnsw.ef_search = {}",
                limit.clamp(MIN_EF_SEARCH, MAX_EF_SEARCH)
            ))?;
        }
        let excluded: Vec<i64> = settled.iter().map(|neighbour| neighbour.identity.cast_signed()).collect();
        let select = self.select_nearest(limit, approximate)?;
        let rows = self.session.query(&select, &[(&probe, Type::FLOAT4_ARRAY), (&excluded, Type::INT8_ARRAY)])?;
        if approximate {
            self.session.run("SET LOCAL enable_seqscan TO DEFAULT")?;
        }
        let mut candidates = Vec::new();
        for row in rows {
            let template: Vec<f32> = row.try_get(2)?;
            if digest(&template) != row.try_get::<_, i64>(1)? {
                return Err(Problem::damaged("a template does not match its checksum"));
            }
            let (key, distance, is_used) = (row.try_get(0)?, row.try_get(3)?, row.try_get(5)?);
            candidates.push(Candidate { key, template, distance, is_used });
        }
        candidates.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        Ok(candidates)
    }

    /// Each shard gets a query of its own, since PostgreSQL sends no limit through a partitioned table. The shards
    /// work at the same time only if the outer query takes every column of theirs, in the same order.
    fn select_nearest(&self, limit: usize, approximate: bool) -> StoreResult<String> {
        let width = self.width;
        let (distance, has_width) = if approximate {
            let kind = self.indexed_type()?;
            (format!("template::{kind}({width}) <-> $1::{kind}"), format!("vector_dims(template) = {width}"))
        } else {
            // The planner expects few rows to pass an equality, and would then fetch them all from the shards.
            ("template <-> $1::vector".into(), format!("(vector_dims(template) = {width})::integer <> 0"))
        };
        let select_from = |table| {
            format!(
                "(SELECT key, digest, template, {distance} AS distance, seal FROM {table}
                  WHERE {has_width} AND key <> ALL ($2) ORDER BY distance LIMIT {limit})"
            )
        };
        let selects: Vec<String> = partitions(self.shards).into_iter().map(select_from).collect();
        let is_used = match self.version {
            1 => "seal <> 0",
            _ => "(SELECT true FROM samples WHERE (key, digest) = (t.key, t.digest) AND NOT stranger LIMIT 1) IS TRUE",
        };
        Ok(format!(
            "SELECT key, digest, template::real[], distance, seal, {is_used} FROM ({}) t",
            selects.join(" UNION ALL ")
        ))
    }
}
