//! The model file: a MessagePack map of `format`, `version`, `model` and `checksum`, in that order.

use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;
use crate::model::Model;
use crate::model_format1::ModelFormat1;
use crate::output::{Output, first_bytes, is_gallery, is_model};

/// The version of the model file's layout that is written. Every earlier one is read.
pub const MODEL_FORMAT_VERSION: u32 = 2;

const FORMAT: &str = "crosspose-model";
const CHECKSUM_BYTES: usize = 8;

#[derive(Serialize)]
struct Contents<'a> {
    format: &'a str,
    version: u32,
    model: &'a Model,
    /// Of every byte before it, which works because it comes last.
    #[serde(with = "serde_bytes")]
    checksum: &'a [u8],
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
struct Body<M> {
    model: M,
}

impl Model {
    /// The content of its file. Equal models give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let contents =
            Contents { format: FORMAT, version: MODEL_FORMAT_VERSION, model: self, checksum: &[0; CHECKSUM_BYTES] };
        let mut bytes = rmp_serde::to_vec_named(&contents).expect("a model is plain data");
        bytes.truncate(bytes.len() - CHECKSUM_BYTES);
        bytes.extend(xxh3_64(&bytes).to_be_bytes());
        bytes
    }

    /// Reads the content of a model file. Errors name `source`.
    pub fn from_bytes(bytes: &[u8], source: &Path) -> Result<Self> {
        Ok(parse(bytes).map_err(|problem| crosspose_dataset::Error::invalid(source, problem))?)
    }

    /// Reads a model file.
    pub fn load(file: &Path) -> Result<Self> {
        // The start is looked at first, since a gallery given by mistake may be huge.
        let start = first_bytes(file).map_err(crosspose_dataset::Error::io(file))?;
        let bytes =
            if is_model(&start) { std::fs::read(file).map_err(crosspose_dataset::Error::io(file))? } else { start };
        Self::from_bytes(&bytes, file)
    }

    /// Writes a model file that only its owner can read. What was there stays until the new file is whole.
    pub fn save(&self, file: &Path) -> Result<()> {
        Output::for_model(file, &[])?.apart_from_data()?.write(|out| out.write_all(&self.to_bytes()))
    }
}

fn parse(bytes: &[u8]) -> std::result::Result<Model, String> {
    const DAMAGED: &str = "the model file is truncated or damaged; copy it again, or train again";
    if is_gallery(bytes) {
        return Err("this is a gallery, not a model file".into());
    }
    if !is_model(bytes) {
        return Err("this is not a crosspose model file, or its start is truncated or damaged".into());
    }
    // The version comes first, since a later format may keep its checksum in another way.
    let Header { version } = rmp_serde::from_slice(bytes).map_err(|_| DAMAGED)?;
    match version {
        1..=MODEL_FORMAT_VERSION => {}
        0 => return Err(DAMAGED.into()),
        newer => {
            return Err(format!(
                "this model has the newer format version {newer}, but this crosspose reads up to version \
                 {MODEL_FORMAT_VERSION}; upgrade crosspose"
            ));
        }
    }
    let (content, checksum) = bytes.split_at(bytes.len() - CHECKSUM_BYTES);
    if xxh3_64(content).to_be_bytes() != checksum {
        return Err(DAMAGED.into());
    }
    let model = match version {
        1 => rmp_serde::from_slice(bytes).map(|body: Body<ModelFormat1>| body.model.into()),
        _ => rmp_serde::from_slice(bytes).map(|body: Body<Model>| body.model),
    };
    model.map_err(|error| format!("this model needs a newer crosspose ({error})"))
}
