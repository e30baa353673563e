// Arithmetic, objects, closures, arrays and strings. Usage: prog mix.js ROUNDS
var seed = 1, sum = 0;

function random(limit) {
    seed = seed * 16807 % 2147483647;
    return seed % limit;
}

function fold(value) {
    sum = (sum * 31 + value) % 1000000007;
}

function orbit(steps) {
    var body = {x: 1, y: 0, vx: 0, vy: 1};
    for (var i = 0; i < steps; i++) {
        var r = Math.sqrt(body.x * body.x + body.y * body.y), pull = 0.01 / (r * r * r);
        body.vx -= body.x * pull;
        body.vy -= body.y * pull;
        body.x += body.vx * 0.01;
        body.y += body.vy * 0.01;
    }
    return Math.floor(Math.abs(body.x) * 1e6);
}

function insert(node, key) {
    if (!node)
        return {key: key, left: null, right: null};
    if (key < node.key)
        node.left = insert(node.left, key);
    else
        node.right = insert(node.right, key);
    return node;
}

function walk(node, visit) {
    if (node) {
        walk(node.left, visit);
        visit(node.key);
        walk(node.right, visit);
    }
}

function countWords(length) {
    var letters = [], counts = {};
    for (var i = 0; i < length; i++)
        letters.push("etaoin  ".charAt(random(8)));
    letters.join("").split(" ").forEach(function (word) {
        counts["_" + word] = (counts["_" + word] || 0) + 1;
    });
    return Object.keys(counts).length;
}

for (var round = Number(scriptArgs[0]); round > 0; round--) {
    var tree = null;
    for (var i = 0; i < 1000; i++)
        tree = insert(tree, random(100000));
    walk(tree, fold);
    fold(orbit(5000 + round));
    fold(countWords(3000));
}
print(sum);
