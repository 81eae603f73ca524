// Fine-tunes trained weights for one pass over pictures and labels in uncompressed IDX files:
// finetune TRAINED.safetensors IMAGES LABELS TUNED.safetensors
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "fashion.h"

namespace {

class Model {
public:
  explicit Model(int64_t steps) {
    char message[FASHION_MESSAGE_BYTES];
    fashion_options options{};
    options.steps = steps; // the net's schedule runs its course over these
    options.message = message;
    fashion_model *created;
    if (fashion_create(&created, &options) != FASHION_OK)
      throw std::runtime_error(message);
    model.reset(created);
  }

  void load(const char *path) {
    check(fashion_load(model.get(), path));
  }

  void save(const char *path) {
    check(fashion_save(model.get(), path));
  }

  float train_step(const uint8_t *images, const int32_t *labels) {
    fashion_inputs inputs{};
    inputs.image = images;
    inputs.label = labels;
    float loss;
    check(fashion_train_step(model.get(), &inputs, &loss));
    return loss;
  }

private:
  void check(int status) const {
    if (status != FASHION_OK)
      throw std::runtime_error(fashion_error(model.get()));
  }

  std::unique_ptr<fashion_model, decltype(&fashion_destroy)> model{nullptr, fashion_destroy};
};

// An IDX file of bytes starts with 0, 0, 8 and its rank, and then has four bytes for each size.
std::vector<uint8_t> read_idx(const std::string &path, char rank) {
  std::ifstream file(path, std::ios::binary);
  std::string header(4 + 4 * rank, 0);
  if (!file.read(header.data(), header.size()) || header.substr(0, 4) != std::string{0, 0, 8, rank})
    throw std::runtime_error("cannot read " + path + " as an IDX file of rank " + std::to_string(rank));
  return {std::istreambuf_iterator<char>(file), {}};
}

void finetune(const char *trained, const char *image_path, const char *label_path, const char *tuned) {
  const std::vector<uint8_t> images = read_idx(image_path, 3), label_bytes = read_idx(label_path, 1);
  const std::vector<int32_t> labels(label_bytes.begin(), label_bytes.end());
  const int64_t steps = labels.size() / FASHION_BATCH;
  if (steps == 0 || images.size() != labels.size() * FASHION_IMAGE_PER_ROW)
    throw std::runtime_error("there must be a batch or more of 28x28 pictures, each with a label");

  Model model(steps);
  model.load(trained);
  for (int64_t step = 0; step < steps; step++) {
    const float loss =
        model.train_step(&images[step * FASHION_IMAGE_ELEMENTS], &labels[step * FASHION_BATCH]);
    std::cout << "step " << step + 1 << " of " << steps << ": loss " << loss << '\n';
  }
  model.save(tuned);
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 5) {
    std::cerr << "usage: finetune TRAINED.safetensors IMAGES LABELS TUNED.safetensors\n";
    return 2;
  }
  try {
    finetune(argv[1], argv[2], argv[3], argv[4]);
  } catch (const std::exception &failure) {
    std::cerr << failure.what() << '\n';
    return 1;
  }
}
