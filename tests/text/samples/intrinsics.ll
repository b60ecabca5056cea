; Outdated intrinsics whose calls change, and which declare their own successors.
%pair = type { i32, i1 }

declare %pair @llvm.uadd.with.overflow.i32(i32, i32)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)
declare <2 x i8> @llvm.vector.splice.v2i8(<2 x i8>, <2 x i8>, i32)
declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, i32, <2 x i1>, <2 x i8>)
declare ptr @same(ptr returned)

define %pair @sum(i32 %x) {
  %near = alloca i8
  %again = call ptr @same(ptr %near)
  call void @llvm.lifetime.start.p0(i64 1, ptr %again)
  %sum = call %pair @llvm.uadd.with.overflow.i32(i32 %x, i32 1)
  ret %pair %sum
}

define <2 x i8> @lanes(ptr %p, <2 x i1> %mask) {
  %far = alloca i8, addrspace(5)
  %cast = addrspacecast ptr addrspace(5) %far to ptr
  call void @llvm.lifetime.end.p0(i64 1, ptr %cast)
  %v = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, i32 2, <2 x i1> %mask, <2 x i8> poison)
  %left = call <2 x i8> @llvm.vector.splice.v2i8(<2 x i8> %v, <2 x i8> %v, i32 1)
  %right = call <2 x i8> @llvm.vector.splice.v2i8(<2 x i8> %left, <2 x i8> %v, i32 -1)
  ret <2 x i8> %right
}
