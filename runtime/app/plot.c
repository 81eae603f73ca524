// The SVG file of --plot: a panel for the loss and for each metric. Its only words are names from the net,
// which need no escapes.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "course.h"

enum { WIDTH = 720, PANEL_HEIGHT = 260, LEFT = 70, RIGHT = 700, TOP = 40, BOTTOM = 220, MOST_DOTS = 60 };

static const char training_colour[] = "#2563b0", validation_colour[] = "#d9631e";

// A range whose ends are multiples of a round tick. On a logarithmic axis these are exponents.
typedef struct {
  double low, high, tick;
  bool is_logarithmic;
} Axis;

typedef struct {
  FILE *out;
  const netc_course *course;
  Axis x, y;
} Panel;

static Axis fit_axis(double low, double high, double least_tick) {
  if (!(low <= high))
    low = high = 0;
  if (high - low <= 1e-6 * fabs(high)) {
    const double margin = high != 0 ? fabs(high) / 10 : 1;
    low -= margin;
    high += margin;
  }
  const double rough = fmax((high - low) / 6, least_tick), power = pow(10, floor(log10(rough)));
  const double tick = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
  return (Axis){floor(low / tick) * tick, ceil(high / tick) * tick, tick, false};
}

static Axis fit_measure(const netc_course *course, int measure) {
  double low = INFINITY, high = -INFINITY;
  for (int64_t at = 0; at < 2 * course->point_count; at++) {
    const int column = at % 2 ? netc_validation_column(measure) : netc_training_column(measure);
    const double value = netc_point(course, at / 2)[column];
    low = isfinite(value) ? fmin(low, value) : low;
    high = isfinite(value) ? fmax(high, value) : high;
  }
  if (!(low > 0 && high > 100 * low))
    return fit_axis(low, high, 0);
  Axis axis = fit_axis(log10(low), log10(high), 1);
  axis.is_logarithmic = true;
  return axis;
}

static double place(Axis axis, double value, double from, double to) {
  return from + (value - axis.low) / (axis.high - axis.low) * (to - from);
}

static int tick_count(Axis axis) {
  return 1 + (int)lround((axis.high - axis.low) / axis.tick);
}

static double tick_value(Axis axis, int index) {
  return (round(axis.low / axis.tick) + index) * axis.tick;
}

static void draw_axes(const Panel *panel) {
  for (int at = 0; at < tick_count(panel->y); at++) {
    const double value = tick_value(panel->y, at), y = place(panel->y, value, BOTTOM, TOP);
    fprintf(panel->out, "<path d=\"M%d %.1fH%d\" stroke=\"#ddd\"/>", LEFT, y, RIGHT);
    fprintf(panel->out, "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%.7g</text>\n", LEFT - 8, y + 4,
            panel->y.is_logarithmic ? pow(10, value) : value);
  }
  for (int at = 0; at < tick_count(panel->x); at++)
    fprintf(panel->out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%.0f</text>\n",
            place(panel->x, tick_value(panel->x, at), LEFT, RIGHT), BOTTOM + 18, tick_value(panel->x, at));
  fprintf(panel->out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">step</text>\n", (LEFT + RIGHT) / 2,
          BOTTOM + 34);
}

// Returns whether the point has a value in this column.
static bool locate(const Panel *panel, int64_t index, int column, double *x, double *y) {
  const double *point = netc_point(panel->course, index);
  *x = place(panel->x, point[NETC_POINT_STEP], LEFT, RIGHT);
  *y = place(panel->y, panel->y.is_logarithmic ? log10(point[column]) : point[column], BOTTOM, TOP);
  return isfinite(*y);
}

static void draw_curve(const Panel *panel, int column, const char *label, int label_x, const char *colour) {
  int64_t count = 0;
  double x, y;
  for (int64_t at = 0; at < panel->course->point_count; at++)
    if (locate(panel, at, column, &x, &y))
      fprintf(panel->out, "%s%.1f,%.1f", count++ ? " " : "<polyline points=\"", x, y);
  if (!count)
    return;
  fprintf(panel->out, "\" fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\"/>\n", colour);
  for (int64_t at = 0; count <= MOST_DOTS && at < panel->course->point_count; at++)
    if (locate(panel, at, column, &x, &y))
      fprintf(panel->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\" fill=\"%s\"/>\n", x, y, colour);
  fprintf(panel->out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\" fill=\"%s\">%s</text>\n", label_x,
          TOP - 14, colour, label);
}

static void draw_panel(FILE *out, const netc_course *course, int measure) {
  const Panel panel = {out, course, fit_axis(0, (double)course->steps, 1), fit_measure(course, measure)};
  fprintf(out, "<g transform=\"translate(0 %d)\">\n", measure * PANEL_HEIGHT);
  fprintf(out, "<text x=\"%d\" y=\"%d\" font-size=\"15\" font-weight=\"bold\">%s</text>\n", LEFT, TOP - 14,
          netc_measure_name(measure));
  draw_axes(&panel);
  draw_curve(&panel, netc_training_column(measure), "training", RIGHT, training_colour);
  draw_curve(&panel, netc_validation_column(measure), "validation", RIGHT - 70, validation_colour);
  fputs("</g>\n", out);
}

bool netc_write_plot(const char *path, const netc_course *course, netc_problem *problem) {
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&text, &size);
  if (!out)
    return NETC_REFUSE(problem, "out of memory drawing %s", path);
  const int height = netc_measure_count() * PANEL_HEIGHT + 10;
  fprintf(out,
          "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
          "font-family=\"sans-serif\" font-size=\"12\" fill=\"#333\">\n"
          "<title>%s</title>\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
          WIDTH, height, WIDTH, height, netc_description.name);
  for (int measure = 0; measure < netc_measure_count(); measure++)
    draw_panel(out, course, measure);
  fputs("</svg>\n", out);
  const bool is_written = fclose(out) == 0 ? netc_write_file(path, text, size, problem)
                                           : NETC_REFUSE(problem, "out of memory drawing %s", path);
  free(text);
  return is_written;
}
