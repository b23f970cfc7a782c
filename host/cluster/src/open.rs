//! Opens a host's state in the bucket.

use toolcell::{Result, StorageRequest, layers::State};

use crate::{config::Settings, requirements, s3};

pub(crate) fn state(request: StorageRequest<'_>) -> Result<State> {
    requirements::check(request.config, &request.plugins)?;
    let settings = Settings::read(request.config)?;
    // Temporal is reached only later, but a missing key should stop the start.
    settings.temporal_key(request.config)?;
    let bucket = s3::open(request.config, settings)?;
    Ok(State::open_bucket(request.state_dir, request.settings, bucket)?)
}
