// Stopped at the marked line, a debugger must show these values.
namespace shapes {
enum class Kind : char { round = 1, flat };
struct Named { const char *name = "box"; };
struct Shape : virtual Named {
  static int count;
  Kind kind = Kind::flat;
  virtual int area(const int &scale) const = 0;
};
int Shape::count = 9;
template <class T, int N> class Box : public Shape {
  T sides[N] = {2, 3};
public:
  int area(const int &scale) const override {
    return sides[0] * sides[1] * scale; // STOP
  }
};
}
using namespace shapes;

int main() {
  Box<short, 2> box;
  Shape &shape = box;
  int Shape::*unused = nullptr;
  auto twice = [&](int scale) { return shape.area(2 * scale); };
  return twice(4) != 48;
}
