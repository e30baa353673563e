// What a closure's module looks like to the specializer.
// RUN: %cc %stock -g -fno-builtin %s -o %t
// RUN: printf '[functions]\nnever = secret\n' > %t.ini
// RUN: POINTER=pointed_to AUTOJIT_CONFIG=%t.ini %lift %t root | FileCheck %s --implicit-check-not=secret.body \
// RUN:     --implicit-check-not=variadic.body --implicit-check-not=dso_local --implicit-check-not='section "'
// RUN: POINTER=variadic %lift %t root | FileCheck %s --check-prefix=REFUSED

// CHECK: pointer pointed_to
// Two names of one variable are one declaration.
// CHECK: @{{counter|other_name}} = external global i32
// CHECK-NOT: external global
// A static does not pass for the library's function.
// CHECK: declare {{.*}} @floor.{{[0-9]+}}(
// CHECK: define internal {{.*}} @root.root({{.*}} !dbg
// CHECK: call {{.*}} @root(
// CHECK-DAG: define internal {{.*}} @root.body(
// CHECK-DAG: define internal {{.*}} @floor.{{[0-9]+}}.body(
// CHECK-DAG: define internal {{.*}} @pointed_to.body(
// CHECK: !DILocalVariable(name: "depth"

// REFUSED: pointer refused

#define NOINLINE __attribute__((noinline))

int counter;
extern int other_name __attribute__((alias("counter")));

static NOINLINE double floor(double x)
{
    return x + counter;
}

NOINLINE int secret(int x)
{
    return x * counter;
}

NOINLINE int variadic(int x, ...)
{
    return x - counter;
}

int pointed_to(int x)
{
    return x + 1;
}

__attribute__((section(".text.special"), visibility("hidden"))) int root(int depth)
{
    counter += (int)floor(depth);
    other_name += secret(depth) + variadic(depth);
    return depth ? root(depth - 1) / counter + root(depth / 2) : 0;
}

int main(void)
{
    return 0;
}
