// Loading, calling, changing and saving modules.

#include "host.h"

namespace {

void calling(torch::jit::Module net) {
  const torch::Tensor x = sample(2);
  for (int call = 0; call < 6; ++call, settle(net)) SHOW(net.forward({sample(1, call)}).toTensor());
  SHOW(net.forward({x}, {{"times", 2}}).toTensor());
  SHOW(net({x, 3}).toTensor());
  const auto both = net.run_method("both", x).toTuple()->elements();
  SHOW(both[1].toTensor());
  SHOW(net.get_method("halves")({x}).toTensorList().get(1));

  c10::Dict<std::string, torch::Tensor> data;
  data.insert("x", x);
  PRINT(data.insert("x", -x).second);
  c10::List<int64_t> notes({7});
  const auto result = net.run_method("annotate", data, notes, "z").toGenericDict();
  for (const auto& entry : result) show(entry.key().toStringRef(), entry.value().toTensor());
  net.run_method("annotate", data, notes, c10::nullopt);
  PRINT(data.size());
  PRINT(torch::IValue(notes));
  PRINT(torch::IValue(c10::ivalue::Tuple::create(1, 2.0, 0.25, "text", true, torch::IValue())));
  FAILS(data.at("w"));
  FAILS(net.forward({}));
  FAILS(net.forward({torch::ones({5})}));
  FAILS(net.get_method("missing"));
  FAILS(both[0].toInt());
  PRINT(net.find_method("both").has_value());
  for (const c10::Argument& argument : net.get_method("forward").function().getSchema().arguments())
    std::cout << argument.name() << ' ' << (argument.type()->kind() == c10::TypeKind::TensorType) << '\n';
  PRINT(net.run_method("mode", x));
  const torch::NoGradGuard no_grad;
  PRINT(net.run_method("mode", x.clone().requires_grad_()));
  PRINT(net.forward({x}).toTensor().requires_grad());
}

void attributes(torch::jit::Module net) {
  const torch::Tensor x = sample(1);
  for (const auto& [name, value] : net.named_parameters()) std::cout << name << value.sizes() << '\n';
  for (const auto& attribute : net.named_attributes(false)) std::cout << attribute.name << ' ';
  for (const auto& module : net.named_modules()) std::cout << module.name << ',';
  PRINT(net.attr("labels"));
  PRINT(net.hasattr("gain"));
  const auto after_change = [&](const char* change) {
    for (int call = 0; call < 4; ++call, settle(net)) show(change, net.forward({x}).toTensor());
  };
  after_change("none");
  net.setattr("gain", 2.0);
  after_change("setattr");
  net.attr("shift").toTensor().data_ptr<float>()[0] = 10;
  after_change("pointer");
  for (const torch::Tensor& parameter : net.parameters()) parameter.data().mul_(0.5);
  after_change("parameters");
  FAILS(net.setattr("gain", "text"));

  // Two layers of one class, called by themselves.
  torch::jit::Module layers = net.attr("layers").toModule();
  for (int call = 0; call < 5; ++call, settle(net)) {
    for (const char* name : {"2", "3"})
      SHOW(layers.attr(name).toModule().forward({torch::ones({4})}).toTensor());
  }
  torch::jit::Module copy = net.clone();
  const torch::Tensor weight = *net.parameters().begin();
  net.to(torch::kDouble);
  PRINT(weight.dtype());
  SHOW(net.forward({x.to(torch::kDouble)}).toTensor());
  SHOW(copy.forward({x}).toTensor());
  FAILS(torch::jit::freeze(copy));
  copy.eval();
  PRINT(net.is_training());
  at::set_num_threads(2);
  SHOW(copy.forward({x}).toTensor());
}

void saving(torch::jit::Module recurrent) {
  const torch::NoGradGuard no_grad;
  for (int call = 0; call < 6; ++call, settle(recurrent)) recurrent.forward({sample(1, call)[0]});
  std::stringstream stream;
  recurrent.save(stream, {{"steps", "6"}});
  torch::jit::ExtraFilesMap extra{{"steps", ""}, {"absent", "as it was"}};
  torch::jit::Module loaded = torch::jit::load(stream, torch::kCPU, extra);
  PRINT(extra["steps"] + extra["absent"]);
  SHOW(loaded.forward({sample(1)[0]}).toTensor());
  SHOW(recurrent.forward({sample(1)[0]}).toTensor());
  FAILS(recurrent.save("/no/such/folder/model.pt"));
}

}  // namespace

int main(int /*count*/, char** arguments) {
  torch::jit::script::Module net;
  try {
    net = torch::jit::load(model_path(arguments, "missing"));
  } catch (const c10::Error&) {
    net = torch::jit::load(model_path(arguments, "net"), torch::Device(torch::kCPU));
  }
  calling(net);
  net.eval();
  torch::jit::setGraphExecutorOptimize(true);  // libtorch cannot freeze without it.
  PRINT(torch::jit::freeze(net).forward({sample(1)}).toTensor().requires_grad());
  attributes(torch::jit::load(model_path(arguments, "net")));
  saving(torch::jit::load(model_path(arguments, "recurrent")));
}
