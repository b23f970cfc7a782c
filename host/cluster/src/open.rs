//! Opens a host's state in the bucket.

use toolcell::{Result, StorageRequest};
use toolcell_sandbox::State;

use crate::{
    bucket::{self, BucketSettings, s3::S3},
    config::Settings,
    requirements,
};

pub(crate) fn state(request: StorageRequest<'_>) -> Result<State> {
    requirements::check(request.config, &request.plugins)?;
    let settings = Settings::read(request.config)?;
    // Temporal is reached only later, but a missing key should stop the start.
    settings.temporal_key(request.config)?;
    let client = Box::new(S3::new(request.config, &settings)?);
    let config = BucketSettings {
        cache_size: settings.cache_size.0,
        lost_after: settings.lost_after.0,
        tidy_every: settings.tidy_every.0,
    };
    Ok(bucket::open(client, config, request.state_dir, request.settings)?)
}
