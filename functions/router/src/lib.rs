//! Starts the route that each READY record in a stream batch asks for, and publishes the changes that ended.

mod events;
mod toolkit;

pub use events::{Bus, metrics};
use tenantry_dispatch::Dispatcher;
use tenantry_domain::event::Event;
use tenantry_runtime::StepError;
use tenantry_store::stream::StreamBatch;
pub use toolkit::{Request, Toolkit};

pub struct Router {
    pub dispatcher: Dispatcher,
    pub bus: Bus,
    pub toolkit: Option<Toolkit>,
}

impl Router {
    /// Fails as a whole, because Pipes and mappings name failed records differently, and a replay is harmless.
    pub async fn handle(&self, batch: StreamBatch) -> Result<Vec<Event>, StepError> {
        self.dispatcher.wake(&batch.wakes(), &batch.id()).await?;
        let events = batch.events();
        self.bus.publish(&events).await?;
        let events = Vec::from_iter(events.into_iter().map(|(_, event)| event));
        if let Some(toolkit) = &self.toolkit {
            toolkit.report(&events).await?;
        }
        Ok(events)
    }
}
