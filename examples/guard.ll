define i32 @lookup(i32 noundef %x) {
entry:
  %high = and i32 %x, 128
  %small = icmp ult i32 %x, 100
  br i1 %small, label %then, label %else

then:
  ret i32 %high

else:
  ret i32 %x
}
