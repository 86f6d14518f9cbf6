const assert = require("node:assert/strict");
const { evaluate, upheldExpect, ViolationError } = require("upheld");

const chain = upheldExpect("double-refund.json").toolCardinality("issue_refund", { per: "order_id", atMost: 1 });
assert.throws(() => evaluate(chain), ViolationError);
import("upheld").then((imported) => assert.equal(imported.ViolationError, ViolationError));
