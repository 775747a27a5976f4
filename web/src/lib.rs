//! The planner for the npm package's worker. Results cross as JSON text, and failures as errors with a
//! `field`. The worker makes one call at a time.

mod pacing;

use std::borrow::Cow;
use std::sync::Mutex;

use forespeak::{
    Bundle, Compute, DeviceChoice, Drafter, Error, PlannedTurn, Replier, Request, Watcher, diagnosis, model,
};
use forespeak_nn::language::{self, Pretrained};
use js_sys::{Function, Map, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;

/// An [`Error`] on its way to JavaScript.
pub struct Failure(Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(error): Failure) -> Self {
        let (message, field) = match error {
            Error::Request(error) => (error.message, error.field),
            other => (other.to_string(), None),
        };
        let error = js_sys::Error::new(&message);
        Reflect::set(&error, &"field".into(), &field.into()).ok();
        error.into()
    }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}

fn bundle(files: &Map) -> Result<Bundle, forespeak_nn::Error> {
    Bundle::read(|name| file(files, name).map(Cow::Owned))
}

fn file(files: &Map, name: &str) -> Result<Vec<u8>, String> {
    files.get(&name.into()).dyn_ref().map(Uint8Array::to_vec).ok_or_else(|| format!("it has no {name}"))
}

async fn open(on_gpu: bool) -> Result<Compute, forespeak_nn::Error> {
    Compute::open(if on_gpu { DeviceChoice::Gpu } else { DeviceChoice::Cpu }).await
}

/// The planner, which starts with the built-in models.
#[wasm_bindgen]
pub struct Planner {
    planner: forespeak::Planner,
    compute: Compute,
    drafts_on_gpu: bool,
}

#[wasm_bindgen]
impl Planner {
    /// Loads the starter model.
    pub async fn load(moves_on_gpu: bool, drafts_on_gpu: bool) -> Result<Planner, Failure> {
        console_error_panic_hook::set_once();
        let compute = open(moves_on_gpu).await?;
        Ok(Self {
            planner: forespeak::Planner::new(&model::starter()?, compute.clone())?,
            compute,
            drafts_on_gpu,
        })
    }

    /// The answer to a request, or `null` if it was given up. Between passes, `goes_on` is asked whether to
    /// go on, and is given the draft if it `is_watched`.
    pub async fn plan(
        &self,
        request: String,
        is_watched: bool,
        goes_on: Function,
    ) -> Result<String, Failure> {
        let (request, step) = (Request::from_json(&request)?, Mutex::new(None));
        let latest = || step.lock().expect("there is one thread");
        let watch = |plan: &[PlannedTurn]| *latest() = Some(json(&plan));
        let work = async {
            let mut answer =
                self.planner.plan_watched(&request, is_watched.then_some(&watch as Watcher)).await?;
            if self.planner.replier().is_some() {
                self.planner.reword(&request, &mut answer).await?;
            }
            Ok::<_, Error>(answer)
        };
        let answer = pacing::paced(work, || goes_on.call1(&JsValue::NULL, &latest().take().into())).await;
        Ok(json(&answer.transpose()?))
    }

    /// Takes the bundle that these named files make, and gives its task.
    pub async fn add(&mut self, files: Map) -> Result<String, Failure> {
        let bundle = bundle(&files)?;
        match bundle.task() {
            language::TASK => {
                self.planner.set_drafter(Drafter::from_bundle(&bundle, open(self.drafts_on_gpu).await?)?)
            }
            language::REPLY_TASK => {
                self.planner.set_replier(Replier::from_bundle(&bundle, open(self.drafts_on_gpu).await?)?)
            }
            _ => self.planner.load(&bundle)?,
        }
        Ok(json(&bundle.task()))
    }

    /// Takes the drafter that an adapter's bundle and its backbone's files make.
    pub async fn add_drafter(&mut self, adapter: Map, backbone: Map) -> Result<String, Failure> {
        let [config, tokenizer, weights] = [language::CONFIG, language::TOKENIZER, "model.safetensors"]
            .map(|name| file(&backbone, name).map_err(forespeak_nn::Error::Checkpoint));
        let model = Pretrained::from_adapter(&bundle(&adapter)?, [config?, tokenizer?, weights?]).await?;
        self.planner.set_drafter(Drafter::new(model, open(self.drafts_on_gpu).await?)?);
        Ok(json(&language::TASK))
    }

    /// The goal types that it answers.
    pub fn tasks(&self) -> Result<String, Failure> {
        Ok(json(&self.planner.goal_types()?))
    }

    /// The amounts that `text` may mean as a price.
    pub fn parse_price(&self, text: &str) -> Result<String, Failure> {
        Ok(json(&forespeak::parse_price(text)?))
    }

    /// The checks of `forespeak doctor`, run on this device.
    pub async fn diagnose(&self) -> Result<String, Failure> {
        Ok(json(&diagnosis::run(&model::starter()?, &self.compute).await?))
    }
}
