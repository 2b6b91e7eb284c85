#include "operators/registry.h"

#include "tests/frontend/script/running.h"

namespace rushlight::core {
namespace {

TEST(Registry, DerivesInPlaceAndOutForms) {
  EXPECT_EQ(run_body("y = x.neg_()\nz = torch.empty(2, 3)\ntorch.mul(x, 2, out=z)\nreturn y is x, "
                     "int(x.sum()), int(z.sum())"),
            "(True, -15, -30)");
  EXPECT_TRUE(the_operator("aten::__iand__").schema.parameters[0].written);
}

TEST(Registry, DerivesNothingFromViewsOrUnknownNames) {
  EXPECT_TRUE(find_operators("aten::view_").empty());
  EXPECT_TRUE(find_operators("aten::nothing_").empty());
}

}  // namespace
}  // namespace rushlight::core
