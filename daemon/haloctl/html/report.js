const flames = document.getElementById("flames");
const all = flames.querySelector("p").dataset.s;

flames.addEventListener("mouseover", ({target}) => {
  if (target.dataset.s)
    target.title = `${target.textContent}\n${target.dataset.s} s, ${(100 * target.dataset.s / all).toFixed(1)}% of all`;
});

flames.addEventListener("click", ({target}) => {
  if (!target.dataset.s)
    return;
  for (const box of flames.querySelectorAll(".zoomed"))
    box.classList.remove("zoomed");
  for (let box = target.parentNode; box.parentNode !== flames; box = box.parentNode.parentNode)
    box.classList.add("zoomed");
});
