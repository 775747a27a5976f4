/** The module that wasm-bindgen makes of `web/src/lib.rs`. Results are JSON text. */

export default function init(options: { module_or_path: Promise<Response> }): Promise<unknown>;

export class Planner {
  static load(movesOnGpu: boolean, draftsOnGpu: boolean): Promise<Planner>;
  plan(request: string, isWatched: boolean, goesOn: (step?: string) => Promise<boolean>): Promise<string>;
  add(files: Map<string, Uint8Array>): Promise<string>;
  add_drafter(adapter: Map<string, Uint8Array>, backbone: Map<string, Uint8Array>): Promise<string>;
  parse_price(text: string): string;
  tasks(): string;
  diagnose(): Promise<string>;
}
