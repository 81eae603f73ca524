// Products and convolutions, each as result[batch][row, column] = the sum over the depth of a times b.
//
// An operand is a matrix of lines that are contiguous in runs of 16 bytes. The lines run along the depth, or
// `across` it. An element's address is the sum of its batch's origin, a spot for its line and one for its
// place in the line. For the copy engine, an operand also copies lines by the map that the compiler
// describes.
#ifndef NETC_CUDA_GEMM_PROBLEMS_CUH
#define NETC_CUDA_GEMM_PROBLEMS_CUH

#include <type_traits>

#include "../loops.cuh"
#include "intrinsics.cuh"

#define NETC_CONSTEXPR static constexpr __host__ __device__

NETC_CONSTEXPR int netc_ceil_div(int count, int size) {
  return (count + size - 1) / size;
}

NETC_CONSTEXPR int netc_least(int a, int b) {
  return a < b ? a : b;
}

NETC_CONSTEXPR int netc_most(int a, int b) {
  return a > b ? a : b;
}

struct netc_spot {
  int offset, z, y, x;
};

enum { NETC_OUTSIDE = 1 << 29 }; // a coordinate that stays out of range when another is added

template <int lines, int length, int stride, int batch_stride, bool across_> struct netc_matrix {
  static constexpr bool across = across_;

  NETC_DEVICE int origin(int batch) {
    return batch * batch_stride;
  }
  NETC_DEVICE netc_spot line(int, int at) {
    return {at * stride, 0, at, 0};
  }
  NETC_DEVICE netc_spot place(int, int at) {
    return {at, 0, 0, at};
  }
  NETC_DEVICE bool holds(netc_spot line, netc_spot place) {
    return line.y < lines && place.x < length;
  }

  NETC_DEVICE void copy(char *to, const void *map, uint64_t *barrier, int batch, int line, int place) {
    netc_copy_lines(to, map, barrier, place, line, batch_stride ? batch : 0);
  }
};

// a is [m, k], or [k, m] if transposed; b is [k, n], or [n, k] if transposed. Strides are in elements.
template <int batches_, int m, int n, int k, bool a_transposed, int a_stride, int a_batch_stride,
          bool b_transposed, int b_stride, int b_batch_stride>
struct netc_matmul_problem {
  static constexpr int batches = batches_, rows = m, columns = n, depth = k, result_rows = batches * m;
  using A = netc_matrix<a_transposed ? k : m, a_transposed ? m : k, a_stride, a_batch_stride, a_transposed>;
  using B = netc_matrix<b_transposed ? n : k, b_transposed ? k : n, b_stride, b_batch_stride, !b_transposed>;

  // Negative where there is none.
  NETC_DEVICE int result_row(int batch, int row) {
    return row < rows ? batch * rows + row : -1;
  }
};

template <int in_, int out_, int kernel_, int stride_, int pad_, int dilation_> struct netc_axis {
  static constexpr int in = in_, out = out_, kernel = kernel_, stride = stride_, pad = pad_;
  static constexpr int dilation = dilation_;
  static constexpr bool pointwise = kernel == 1 && stride == 1 && pad == 0 && in == out;
};

using netc_no_axis = netc_axis<1, 1, 1, 1, 0, 1>;

// As netc_convolution, but with the channels and filters of one group. Each group has a set of filters, or
// else each row has.
template <int rows, int groups_, int channels_, int filters_, bool per_row_, class Z_, class Y_, class X_>
struct netc_conv_shape {
  using Z = Z_;
  using Y = Y_;
  using X = X_;
  static constexpr int channels = channels_, filters = filters_, taps = Z::kernel * Y::kernel * X::kernel;
  static constexpr int groups = groups_, sets = per_row_ ? rows : groups;
  static constexpr int all_images = rows, images = per_row_ ? 1 : rows; // that share a set
  static constexpr int set_stride = sets > 1 ? filters *taps *channels : 0;
  static constexpr int in = images * Z::in * Y::in * X::in, out = images * Z::out * Y::out * X::out;
  static constexpr bool pointwise = Z::pointwise && Y::pointwise && X::pointwise;

  NETC_CONSTEXPR int first_image(int set) {
    return per_row_ ? set : 0;
  }
  NETC_CONSTEXPR int group(int set) {
    return groups > 1 ? set : 0;
  }
  // Where a set's pixel lies among those of all sets, if each has so many.
  NETC_CONSTEXPR int among_sets(int set, int pixel, int pixels) {
    return (first_image(set) * pixels + pixel) * groups + group(set);
  }
};

// A sweep moves a window of `taps` to `count` positions along an axis of `size`. This one reads x for y.
template <class Axis> struct netc_forward_sweep {
  static constexpr int count = Axis::out, size = Axis::in, taps = Axis::kernel, phases = 1;
  static constexpr int step = Axis::stride, tap_step = Axis::dilation;
  static constexpr int corner = -Axis::pad; // the lowest cell of the first window
  static constexpr bool overhangs = Axis::pad > 0 || (count - 1) * step + (taps - 1) * tap_step >= size;

  NETC_DEVICE int start(int) {
    return -Axis::pad;
  }
  NETC_DEVICE int filter_tap(int, int tap) {
    return tap;
  }
};

// Reads dy for the cells of dx at one phase of the stride, which meet only every stride-th tap of a filter.
// Either the stride or the dilation is 1.
template <class Axis> struct netc_backward_sweep {
  static constexpr int phases = Axis::stride, count = netc_ceil_div(Axis::in, phases), size = Axis::out;
  static constexpr int taps = netc_ceil_div(Axis::kernel, phases), step = 1, tap_step = -Axis::dilation;
  static constexpr int corner = Axis::pad / phases + (taps - 1) * tap_step;
  static constexpr bool overhangs = !Axis::pointwise;

  NETC_DEVICE int start(int phase) {
    return (phase + Axis::pad) / phases;
  }
  NETC_DEVICE int filter_tap(int phase, int tap) {
    return (phase + Axis::pad) % phases + tap * phases;
  }
};

// Takes an index apart, with whatever is above the three axes in `offset`.
template <int depth, int height, int width> NETC_DEVICE netc_spot netc_unravel(unsigned index) {
  return {int(index / (depth * height * width)), int(index / (height * width) % depth),
          int(index / width % height), int(index % width)};
}

// Three sweeps together. A batch is a set of filters and a phase.
template <class Shape_, template <class> class Sweep> struct netc_sweeps {
  using Shape = Shape_;
  using Z = Sweep<typename Shape::Z>;
  using Y = Sweep<typename Shape::Y>;
  using X = Sweep<typename Shape::X>;
  static constexpr int batches = Shape::sets * Z::phases * Y::phases * X::phases;
  static constexpr int positions = Shape::images * Z::count * Y::count * X::count;
  static constexpr int taps = Z::taps * Y::taps * X::taps;

  NETC_DEVICE netc_spot phase(int batch) {
    return batches > 1 ? netc_unravel<Z::phases, Y::phases, X::phases>(batch) : netc_spot{};
  }
  NETC_DEVICE netc_spot position(int at) {
    return netc_unravel<Z::count, Y::count, X::count>(at);
  }
  NETC_DEVICE netc_spot tap(int at) {
    return netc_unravel<Z::taps, Y::taps, X::taps>(at);
  }
  // Which of a filter's taps meets this one of the window, or -1.
  NETC_DEVICE int filter_tap(int batch, int at) {
    if constexpr (batches == Shape::sets)
      return at < taps ? at : -1;
    const netc_spot p = phase(batch), t = tap(at);
    const int z = Z::filter_tap(p.z, t.z), y = Y::filter_tap(p.y, t.y), x = X::filter_tap(p.x, t.x);
    const bool met = at < taps && z < Shape::Z::kernel && y < Shape::Y::kernel && x < Shape::X::kernel;
    return met ? (z * Shape::Y::kernel + y) * Shape::X::kernel + x : -1;
  }
};

// A line for each position of the window, which holds the channels under each tap in turn.
template <class Sweeps, int channels_, bool across_> struct netc_patches {
  using Shape = typename Sweeps::Shape;
  using Z = typename Sweeps::Z;
  using Y = typename Sweeps::Y;
  using X = typename Sweeps::X;
  static constexpr bool across = across_;
  static constexpr int channels = channels_, pitch = Shape::groups * channels;
  static constexpr int pixels = Shape::all_images * Z::size * Y::size * X::size;

  NETC_DEVICE int origin(int batch) {
    return Shape::group(Sweeps::phase(batch).offset) * channels;
  }
  NETC_DEVICE netc_spot spot(int image, int z, int y, int x, bool exists) {
    return {(((image * Z::size + z) * Y::size + y) * X::size + x) * pitch, z, y, exists ? x : NETC_OUTSIDE};
  }
  NETC_DEVICE netc_spot line(int batch, int at) {
    const netc_spot phase = Sweeps::phase(batch), position = Sweeps::position(at);
    return spot(Shape::first_image(phase.offset) + position.offset, position.z * Z::step + Z::start(phase.z),
                position.y * Y::step + Y::start(phase.y), position.x * X::step + X::start(phase.x),
                at < Sweeps::positions);
  }
  NETC_DEVICE netc_spot place(int batch, unsigned at) {
    const netc_spot tap = Sweeps::tap(at / channels);
    netc_spot place = spot(0, tap.z * Z::tap_step, tap.y * Y::tap_step, tap.x * X::tap_step,
                           Sweeps::filter_tap(batch, at / channels) >= 0);
    place.offset += at % channels;
    return place;
  }
  NETC_DEVICE bool holds(netc_spot line, netc_spot place) {
    return (!Z::overhangs || unsigned(line.z + place.z) < Z::size) &
           (!Y::overhangs || unsigned(line.y + place.y) < Y::size) & (unsigned(line.x + place.x) < X::size);
  }

  // This needs filters that all rows share, at most two axes, and channels that fill whole lines.
  NETC_DEVICE void copy(char *to, const void *map, uint64_t *barrier, int batch, int line, unsigned place) {
    const netc_spot phase = Sweeps::phase(batch), at = Sweeps::position(line),
                    tap = Sweeps::tap(place / channels);
    netc_copy_windows(to, map, barrier, origin(batch) + place % channels, at.x * X::step + X::corner,
                      at.y * Y::step + Y::corner, at.offset,
                      X::start(phase.x) - X::corner + tap.x * X::tap_step,
                      Y::start(phase.y) - Y::corner + tap.y * Y::tap_step);
  }
};

template <class Shape, int pixels, int channels, bool across>
using netc_pixels = netc_matrix<pixels, channels, Shape::groups * channels,
                                (Shape::sets > 1) * Shape::among_sets(1, 0, pixels) * channels, across>;

template <class Shape, bool across>
using netc_patches_of_x =
    std::conditional_t<Shape::pointwise, netc_pixels<Shape, Shape::in, Shape::channels, across>,
                       netc_patches<netc_sweeps<Shape, netc_forward_sweep>, Shape::channels, across>>;

template <class Shape, bool across>
using netc_pixels_of_y = netc_pixels<Shape, Shape::out, Shape::filters, across>;

template <class Shape_> struct netc_conv_problem {
  using Shape = Shape_;
  using Sweeps = netc_sweeps<Shape, netc_forward_sweep>;
  static constexpr int batches = Shape::sets, rows = Shape::out, columns = Shape::filters;
  static constexpr int depth = Shape::taps * Shape::channels, result_rows = batches * rows;
  using A = netc_patches_of_x<Shape, false>;
  using B = netc_matrix<columns, depth, depth, Shape::set_stride, false>;

  NETC_DEVICE int result_row(int batch, int row) {
    return row < rows ? Shape::among_sets(batch, row, rows) : -1;
  }
};

// A line of channels for each tap and filter.
template <class Shape, class Sweeps> struct netc_turned_filters {
  static constexpr bool across = true;

  NETC_DEVICE int origin(int batch) {
    return Sweeps::phase(batch).offset * Shape::set_stride;
  }
  NETC_DEVICE netc_spot line(int batch, unsigned at) {
    const int tap = Sweeps::filter_tap(batch, at / Shape::filters), filter = at % Shape::filters;
    return {(filter * Shape::taps + tap) * Shape::channels, 0, tap, 0};
  }
  NETC_DEVICE netc_spot place(int, int at) {
    return {at, 0, 0, at};
  }
  NETC_DEVICE bool holds(netc_spot line, netc_spot place) {
    return line.y >= 0 && place.x < Shape::channels;
  }

  // This needs filters that fill whole steps.
  static constexpr int length = Shape::taps * Shape::channels;
  using Whole = netc_matrix<Shape::filters, length, length, Shape::set_stride, true>;

  NETC_DEVICE void copy(char *to, const void *map, uint64_t *barrier, int batch, unsigned line, int place) {
    const int tap = Sweeps::filter_tap(batch, line / Shape::filters);
    Whole::copy(to, map, barrier, Sweeps::phase(batch).offset, line % Shape::filters,
                tap * Shape::channels + place);
  }
};

template <class Shape_> struct netc_conv_grad_data_problem {
  using Shape = Shape_;
  using Sweeps = netc_sweeps<Shape, netc_backward_sweep>;
  static constexpr int batches = Sweeps::batches, rows = Sweeps::positions, columns = Shape::channels;
  static constexpr int depth = Sweeps::taps * Shape::filters, result_rows = Shape::sets * Shape::in;
  using A = std::conditional_t<Shape::pointwise, netc_pixels_of_y<Shape, false>,
                               netc_patches<Sweeps, Shape::filters, false>>;
  using B = netc_turned_filters<Shape, Sweeps>;

  NETC_DEVICE int result_row(int batch, int row) {
    using Z = typename Shape::Z;
    using Y = typename Shape::Y;
    using X = typename Shape::X;
    if constexpr (batches == Shape::sets)
      return row < rows ? Shape::among_sets(batch, row, rows) : -1;
    const netc_spot phase = Sweeps::phase(batch), at = Sweeps::position(row);
    const int z = at.z * Z::stride + phase.z, y = at.y * Y::stride + phase.y, x = at.x * X::stride + phase.x;
    const int pixel = ((at.offset * Z::in + z) * Y::in + y) * X::in + x;
    return row < rows && z < Z::in && y < Y::in && x < X::in
               ? Shape::among_sets(phase.offset, pixel, Shape::in)
               : -1;
  }
};

// Its operands come in the other order: a is dy, and b is x.
template <class Shape_> struct netc_conv_grad_filter_problem {
  using Shape = Shape_;
  static constexpr int batches = Shape::sets, rows = Shape::filters, columns = Shape::taps * Shape::channels;
  static constexpr int depth = Shape::out, result_rows = batches * rows;
  using A = netc_pixels_of_y<Shape, true>;
  using B = netc_patches_of_x<Shape, true>;

  NETC_DEVICE int result_row(int batch, int row) {
    return row < rows ? batch * rows + row : -1;
  }
};

template <class Problem> constexpr int netc_phases = 1;
template <class Shape>
constexpr int netc_phases<netc_conv_grad_data_problem<Shape>> =
    netc_conv_grad_data_problem<Shape>::batches / Shape::sets;

// Whether the depth from here on, for a step, holds anything but zeros: some taps never meet a phase.
template <class Problem> NETC_DEVICE bool netc_step_counts(int batch, unsigned depth) {
  if constexpr (netc_phases < Problem >> 1)
    return Problem::Sweeps::filter_tap(batch, depth / Problem::Shape::filters) >= 0;
  return true;
}

template <class Problem> constexpr bool netc_swaps_operands = false;
template <class Shape> constexpr bool netc_swaps_operands<netc_conv_grad_filter_problem<Shape>> = true;

#endif
