// All that upheld knows of Vitest's worker. Vitest is never imported: in a worker, it is already there.
//
// A hook such as `aroundEach` would not do. Under `isolate: false` this module is loaded once for many files, and
// could register a hook in the first alone. So it extends the runner, which sees every task of every file.

import { AsyncLocalStorage } from "node:async_hooks";

/** A test, a suite or a file. */
export interface Task {
  type: string;
  name: string;
  concurrent?: boolean;
  file: Task;
  tasks?: Task[];
  meta: { upheld?: string[] };
  result?: { state: string; duration?: number; pending?: boolean; errors?: object[] };
  context?: { skip(note: string): never; onTestFinished(hook: () => void): void };
}

/** What the plugin tells the workers. */
export interface Settings {
  strict?: boolean | undefined;
}

type Hook = (this: unknown, task: Task) => unknown;

const worker = globalThis as {
  __vitest_worker__?: { current?: Task };
  __vitest_index__?: {
    TestRunner?: { prototype: Record<string, Hook | undefined> };
    inject(key: "upheld"): Settings | undefined;
  };
};

const running = new AsyncLocalStorage<Task>();
let isFollowing = false;

/** Follows each task through its asynchronous work, and calls `onSuiteEnd` after each suite and file. */
export function followTasks(onSuiteEnd: (suite: Task) => void): void {
  const runner = worker.__vitest_index__?.TestRunner?.prototype;
  if (!runner) return;
  const before = (name: string, action: (task: Task) => void): void => {
    const original = runner[name];
    runner[name] = function (task) {
      action(task);
      return original?.call(this, task);
    };
  };
  before("onBeforeRunTask", (test) => running.enterWith(test));
  before("onBeforeRunSuite", (suite) => running.enterWith(suite));
  before("onAfterRunSuite", onSuiteEnd);
  isFollowing = true;
}

/** The task whose code is running. Where that could be any of several concurrent tests, their file. */
export function currentTask(): Task | undefined {
  const followed = isFollowing ? running.getStore() : undefined;
  const latest = worker.__vitest_worker__?.current;
  if (latest?.type === "test" && !latest.concurrent && isRunning(latest)) return latest;
  if (followed && isRunning(followed)) return followed;
  return latest?.file;
}

function isRunning(task: Task): boolean {
  return task.result !== undefined && task.result.duration === undefined;
}

export function testsOf(task: Task): Task[] {
  return task.tasks?.flatMap(testsOf) ?? [task];
}

/** Absent without the plugin. */
export function pluginSettings(): Settings | undefined {
  return worker.__vitest_index__?.inject("upheld");
}
