#include "programs/programs.h"

#include "passes/chains.h"
#include "programs/draft.h"
#include "programs/rows.h"
#include "programs/totals.h"
#include "programs/training.h"

// The trace that does not train, and what is known of its rows.
typedef struct {
  Net *net;
  const Trace *trace;
  const Rows *rows;    // NULL where there are no short batches, or none that could be served
  const char *refusal; // in the second case, why
} Inference;

// What it returns points into `scratch`.
static Inference study_rows(Arena *scratch, const Traces *traces, FrontOptions options) {
  Inference inference = {.net = traces->net, .trace = &traces->inference};
  if (traces->net->batch <= 1)
    return inference;
  options.with_training = false;
  options.is_twin = true;
  options.batch = choose_twin_batch(&traces->inference);
  Traces *twin = NEW(scratch, Traces);
  if (trace_file(scratch, diagnostics_create(scratch), &options, twin))
    inference.rows = track_rows(traces, &twin->inference, options.batch);
  else
    inference.refusal = "the net cannot be traced at another batch size";
  return inference;
}

static Rows rows_of(const Inference *inference, const Node *node) {
  return inference->rows && node ? inference->rows[node->id] : (Rows){0};
}

static void refuse_short_batches(const Draft *draft, const char *name, const char *reason, Span span) {
  Arena *arena = draft->net->arena;
  if (!draft->program->mixes_rows)
    draft->program->mixes_rows = arena_printf(arena, "'%s' %s (%s)", name, reason, span_place(arena, span));
}

static void refuse_if_mixed(const Draft *draft, const char *name, Rows rows) {
  if (rows.mixer)
    refuse_short_batches(draft, name, "mixes rows, or depends on their number", *rows.mixer);
}

static Draft start_inference_draft(const Inference *inference, netc_program_kind kind) {
  Draft draft = start_draft(inference->net, inference->trace->graph, kind);
  draft.program->mixes_rows = inference->refusal;
  return draft;
}

static void finish_inference_draft(const Draft *draft) {
  if (draft_draws(draft))
    draft_count(draft, NETC_DRAW, draft_sound(draft));
  finish_draft(draft);
}

static void draft_output(const Inference *inference, const Draft *draft, Output output) {
  Rows rows = rows_of(inference, output.value);
  draft_at(draft, output.span, output.name, PHASE_FORWARD);
  refuse_if_mixed(draft, output.name, rows);
  bool batched = rows.present && rows.axis == 0;
  if (batched)
    output.value = build_rows_first(draft->graph, draft->net, output.value, rows);
  else if (rows.present)
    refuse_short_batches(draft, output.name, "does not have its rows on axis 0", output.span);
  draft_result(draft, output, batched || (draft->net->batch == 1 && output.value->shape.rank > 0));
}

static void draft_predict(const Inference *inference) {
  Draft draft = start_inference_draft(inference, NETC_PREDICT);
  EACH (output, inference->trace->outputs)
    draft_output(inference, &draft, output);
  finish_inference_draft(&draft);
}

static Total draft_masked_total(const Inference *inference, const Draft *draft, Average average) {
  Rows rows =
      join_rows(average.values, rows_of(inference, average.values), rows_of(inference, average.weights));
  refuse_if_mixed(draft, average.name, rows);
  if (!average.values || !rows.present)
    return build_total(draft->graph, average, NULL);
  draft_at(draft, average.span, average.name, PHASE_FORWARD);
  return build_total(draft->graph, average,
                     build_row_mask(draft->graph, draft->net, average.values->shape, rows));
}

static void draft_evaluate(const Inference *inference) {
  const Trace *trace = inference->trace;
  Draft draft = start_inference_draft(inference, NETC_EVALUATE);
  TotalList totals = {0};
  PUSH(draft.net->arena, totals, draft_masked_total(inference, &draft, trace->loss));
  EACH (metric, trace->metrics)
    PUSH(draft.net->arena, totals, draft_masked_total(inference, &draft, metric));
  draft_result(&draft, (Output){"totals", build_totals_table(draft.graph, totals), trace->loss.span}, false);
  finish_inference_draft(&draft);
}

Net *build_programs(Arena *arena, Diagnostics *diagnostics, const FrontOptions *options,
                    const Target *target) {
  Traces traces = {0};
  if (!trace_file(arena, diagnostics, options, &traces))
    return NULL;
  Arena *scratch = arena_create();
  Inference inference = study_rows(scratch, &traces, *options);
  form_chains(&traces.inference, target, false);
  form_chains(&traces.training, target, true);
  draft_predict(&inference);
  if (options->with_training && (traces.inference.loss.values || traces.inference.metrics.count > 0))
    draft_evaluate(&inference);
  arena_destroy(scratch);
  bool is_built = !traces.training.graph || build_training(diagnostics, traces.net, &traces.training, target);
  return is_built ? traces.net : NULL;
}
