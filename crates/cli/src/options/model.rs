//! Choosing a model that needs no training.

use clap::Args;
use crosspose::{Model, ModelSource};

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Untrained {
    /// Find people's faces in the photos and compare those, with no training
    #[arg(long)]
    faces: bool,
    /// Compare whole pictures of things, with no training
    #[arg(long)]
    objects: bool,
}

impl Untrained {
    /// The source that these flags choose, or else `model`.
    pub fn or<'a>(&self, model: Option<&'a Model>) -> crosspose::Result<ModelSource<'a>> {
        ModelSource::choose(model, self.faces, self.objects)
    }
}
